"""Runs the tutorial's commands as they are written, from the install on, in a copy of the project."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress

from tests.conftest import PROJECT

TUTORIAL = (PROJECT / "docs/tutorial.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


def test_its_code_is_the_examples():
    example = [line.strip() for line in (PROJECT / "examples/support_agent.py").read_text().splitlines()]
    assert [line for line in "".join(blocks("python")).splitlines() if line.strip() not in example] == []


def test_it_leads_from_the_install_to_a_proven_change(program, tmp_path):
    tracked = subprocess.check_output([program("git"), "ls-files", "-z"], cwd=PROJECT, text=True).split("\0")[:-1]
    for name in tracked:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / name, tmp_path / name, follow_symlinks=False)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    script = "".join(blocks("sh")).replace("8741", port)
    variables = os.environ | {"TOOLPIN_PORT": port, "PIP_CONSTRAINT": "constraints.txt", "PYTHONPATH": ""}
    with (tmp_path / "output.txt").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", script], cwd=tmp_path, env=variables, stdout=output, stderr=output, start_new_session=True
        )
        try:
            code = shell.wait(900)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output.txt").read_text()
    assert code == 0, printed
    advice, pins = blocks("text")[0].splitlines()
    assert advice in printed and "(running): Better" in printed and "is promoted" in printed
    config = {}
    exec((tmp_path / "advice.py").read_text(), config)
    assert config["PINS"] == set(re.findall(r"\w+_\w+", pins))
