"""Running toolpin's command line as a user would, in a folder of the test's own."""

import json
import os
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

from tests.support.forking import Forked


def toolpin(folder, *arguments, stdin="", **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with TemporaryDirectory() as streams:
        given, output, errors = (Path(streams, name) for name in ("stdin", "stdout", "stderr"))
        given.write_text(stdin or "")
        code = Forked(arguments, folder, environment, output, errors, given).wait(600)
        done = CompletedProcess(arguments, code, output.read_text(), errors.read_text())
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def write_log(path, entries):
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return path
