"""The wrapper that pins single tools for Claude Code, as a process."""

import json
import signal
import subprocess
import sys

import pytest

WRAPPER = [sys.executable, "-c", "from toolpin_always_load import main; main()"]
ECHO = [sys.executable, "-IS", "-c", "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"]


def run(*words, given=b""):
    return subprocess.run([*WRAPPER, *words], input=given, capture_output=True, timeout=60)


def test_only_the_chosen_tools_are_marked_and_every_other_line_passes_as_it_is():
    tools = [{"name": "log", "_meta": {"own": 1}}, {"name": "repo.status"}, {"name": "push", "description": "é\ud800"}]
    others = [
        b'{"id": 2,  "result": {"content": [{"text": "\\"tools\\""}]}}\r\n',
        b'{"result": {"capabilities": {"tools": {}}}}\n',
        b'{"result": {"tools": [{"name":  "push"}]}}\n',
        b'{"result": {"tools": [1, null]}}\n',
        b'\xff "tools" starting\n',
        b"x" * 3_000_000,
    ]
    listing = json.dumps({"id": 1, "result": {"tools": tools, "nextCursor": "2"}}).encode() + b"\n"
    done = run("--tool=log", "--tool", "repo_status", "--", *ECHO, given=listing + b"".join(others))
    first, rest = done.stdout.split(b"\n", 1)
    tools[0]["_meta"]["anthropic/alwaysLoad"] = True
    tools[1]["_meta"] = {"anthropic/alwaysLoad": True}
    assert json.loads(first) == {"id": 1, "result": {"tools": tools, "nextCursor": "2"}}
    assert rest == b"".join(others)


def test_the_server_keeps_its_arguments_its_errors_and_its_exit_code():
    script = "import sys; print(sys.argv[1:], file=sys.stderr); sys.exit(7)"
    done = run("--tool=a", "--", sys.executable, "-IS", "-c", script, "--", "--tool", "a b")
    assert (done.returncode, done.stderr.decode().strip()) == (7, "['--', '--tool', 'a b']")


def test_stopping_the_wrapper_stops_the_server():
    script = "import time; print(flush=True); time.sleep(60)"
    command = [*WRAPPER, "--tool=a", "--", sys.executable, "-IS", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as wrapper:
        wrapper.stdout.readline()
        wrapper.terminate()
        assert wrapper.wait(30) == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("words", "cause"), [(["--tool=a"], b"command after --"), (["--tool=a", "--", "absent"], b"cannot start absent")]
)
def test_a_server_that_cannot_start_is_named(words, cause):
    done = run(*words)
    assert done.returncode and cause in done.stderr and b"Traceback" not in done.stderr
