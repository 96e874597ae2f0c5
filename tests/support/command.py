"""Running toolpin's command line as a user would, in a folder of the test's own."""

import json
import os
import subprocess
import sys


def toolpin(folder, *arguments, stdin=None, **variables):
    command = [sys.executable, "-m", "toolpin", *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        command, cwd=folder, env=environment, input=stdin, capture_output=True, text=True, timeout=600
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def write_log(path, entries):
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return path
