import io
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.server import wait_for
from toolpin import progress
from toolpin.progress import working


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def late_in_a_command(monkeypatch):
    monkeypatch.setattr(progress, "_SHOWN_FROM", 0)
    monkeypatch.setattr(progress, "_LEAST_DELAY", 0)
    monkeypatch.setenv("TERM", "xterm")


def test_the_innermost_step_shows_and_is_erased(late_in_a_command, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    with working("Running the demo"):
        with working("Reading") as report:
            report(1, 4)
            wait_for(lambda: "Reading: 25%" in screen.getvalue())
        wait_for(lambda: "Running the demo" in screen.getvalue().rpartition("Reading")[2])
    assert screen.getvalue().endswith("\x1b[2K")


def test_a_quick_command_shows_nothing(late_in_a_command, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr(progress, "_LEAST_DELAY", 600)
    with working("Reading") as report:
        report(1, 4)
    assert screen.getvalue() == ""


def test_neither_a_pipe_nor_a_servers_thread_has_steps(late_in_a_command, monkeypatch):
    @working("Analysing")
    def steps():
        return len(progress._steps)

    monkeypatch.setattr(sys, "stderr", pipe := io.StringIO())
    assert (steps(), pipe.getvalue()) == (0, "")
    monkeypatch.setattr(sys, "stderr", Terminal())
    with ThreadPoolExecutor(1) as server:
        assert (server.submit(steps).result(), steps()) == (0, 1)
