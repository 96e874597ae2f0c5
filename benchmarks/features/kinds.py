"""The kinds of case. Each measures itself on a bench, and fails unless its output matches `expect`."""

import os
import re
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec

from benchmarks.features.bench import PATIENCE_SECONDS
from benchmarks.features.measuring import measure_calls, measure_process, wait_until_idle
from tests.support.forking import Forked
from toolpin.server.weekly_message import message
from toolpin.views.report import Report

_REPEATS = 5


@dataclass(frozen=True)
class Case:
    input: str
    line: str
    expect: str = ""  # a regular expression
    most_seconds: float | None = None  # at the median
    most_at_worst: float | None = None

    @property
    def name(self):
        return f"{self.input}: {self.line}"

    def check(self, succeeded, output):
        assert succeeded and re.search(self.expect, output), f"expected {self.expect!r}, and got: {output[-400:]}"


@dataclass(frozen=True)
class Command(Case):
    """It is forked from a process that has done the imports, since start-up would hide how the work grows.

    `..` is the input's folder, and `{url}` is the server.
    """

    status: int = 0
    before: str | None = None  # a command that prepares for it

    def measure(self, bench):
        folder, url = bench.new_folder("work"), bench.server.url if "{url}" in self.line else None
        if self.before:
            self._start(self.before, folder).wait(PATIENCE_SECONDS)
            (folder / "output").unlink()
        return measure_process(partial(self._start, self.line.format(url=url), folder), partial(self._finish, folder))

    def _start(self, line, folder):
        return Forked(shlex.split(line)[1:], folder, at_home(folder), folder / "output", folder / "output")

    def _finish(self, folder, process):
        status, output = process.wait(PATIENCE_SECONDS), (folder / "output").read_text()
        self.check(status == self.status, output)
        assert "\x1b" not in output, "it drew a progress line or colours, though it has no terminal"


@dataclass(frozen=True)
class FreshCommand(Command):
    """It starts a new interpreter, as a user does."""

    def _start(self, line, folder):
        with (folder / "output").open("w") as output:
            command = [sys.executable, "-m", *shlex.split(line)]
            return subprocess.Popen(command, cwd=folder, env=at_home(folder), stdout=output, stderr=output)


@dataclass(frozen=True)
class Serving(Case):
    """From the start of the bench's server until it has a first analysis and a weekly report."""

    def measure(self, bench):
        self.check(True, bench.server.log)
        return bench.start_cost


@dataclass(frozen=True)
class Request(Case):
    """One with placeholders is sent once for each of the bench's subjects, so that no earlier answer helps it."""

    body: str | None = None  # the name of a file of the input, or else the text itself
    once: bool = False  # A GET is otherwise repeated.

    def measure(self, bench):
        server, (method, address) = bench.server, self.line.split()
        address = address.replace("{fortnight}", str(datetime.now(UTC).date() - timedelta(days=14)))
        if "{" in address:
            addresses = [address.format(**subject) for subject in bench.subjects]
        else:
            addresses = [address] * (_REPEATS if method == "GET" and not self.once else 1)
        body, headers = self.body, {}
        if body:
            body = (bench.folder / body).read_bytes() if body.isalpha() else body.encode()
            headers["Content-Type"] = "application/json" if body[0] in b"[{" else "application/x-www-form-urlencoded"
        answers = []

        def send(to):
            answers.append(server.request(method, to, headers, content=body))

        cost = measure_calls([partial(send, each) for each in addresses], server.process.pid)
        if method != "GET":
            wait_until_idle()
        for answer in answers:
            self.check(answer.status_code < 400, answer.headers.get("location") or answer.text)
        return cost


@dataclass(frozen=True)
class Mail(Case):
    """Writing the message that announces the weekly report. It runs in this process, whose memory says nothing."""

    as_html: bool = False

    def measure(self, bench):
        kept = bench.server.get("/report?format=json").raise_for_status()
        write = partial(message, msgspec.json.decode(kept.content, type=Report), self.as_html, True, None)
        self.check(True, write())
        return measure_calls([write] * _REPEATS, bench.server.process.pid, time.process_time)


def at_home(folder):
    """An environment in which a command finds none of the user's own settings, nor a coding client's."""
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR", "LANG") if name in os.environ}
    return kept | {"HOME": str(folder / "home")}
