"""What SIGTERM does to a process that has exchanges queued."""

import os
import signal
import subprocess
import sys

import pytest

APPLICATION = """
import os, signal, sys, time
import toolpin_exporter as toolpin

def own(*_):
    if callable(earlier):
        earlier(*_)
    sys.exit(7)

def work():
    toolpin.outcome(True, "s")
    {after}
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(60)

{before}
work()
"""
OWN = "global earlier; earlier = signal.signal(signal.SIGTERM, own)"
FORK = """
toolpin.instrument(agent="a")
if os.fork():
    sys.exit(100 - os.waitstatus_to_exitcode(os.wait()[1]))
assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
"""


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [("", "", -signal.SIGTERM), (OWN, "", 7), ("", OWN, 7), (FORK, "", 100 + signal.SIGTERM)],
    ids=["no handler", "an earlier handler", "a later handler that passes it on", "a forked child"],
)
def test_the_queue_is_sent_and_the_process_ends_as_it_would_have(tmp_path, before, after, code):
    file = tmp_path / "out.jsonl"
    command = [sys.executable, "-c", APPLICATION.format(before=before, after=after)]
    done = subprocess.run(command, env=os.environ | {"TOOLPIN_EXPORT_FILE": str(file)}, timeout=50)
    assert (done.returncode, len(file.read_text().splitlines())) == (code, 1)
