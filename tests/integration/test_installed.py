"""toolpin as users install it, away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.load import lines
from tests.support.server import Server

PROJECT = Path(__file__).resolve().parents[2]


def away_from_the_checkout(variables):
    return {name: value for name, value in variables.items() if name != "PYTHONPATH"}


class InstalledServer(Server):
    def _launch(self, environment):
        command, variables = [self.folder / "env/bin/toolpin", "serve"], away_from_the_checkout(environment)
        with self._log.open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, env=variables, stdout=log, stderr=log)


def run(*command, cwd):
    variables = away_from_the_checkout(os.environ)
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True, timeout=800)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_and_the_server_work_once_installed(origin, tmp_path, program):
    uv = (sys.executable, "-m", "uv")
    if origin == "wheel":
        run(*uv, "build", "--wheel", "--out-dir", tmp_path, PROJECT, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    elif (PROJECT / ".git").exists():
        program("git")
        package = f"git+{PROJECT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    run(*uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(*uv, "pip", "install", "--python", "env", "--constraint", PROJECT / "constraints.txt", package, cwd=tmp_path)
    result = json.loads(run(tmp_path / "env/bin/toolpin", "demo", "--json", "--report", "demo.html", cwd=tmp_path))
    assert result["generated"]
    assert {agent["verdict"]["strategy"] for agent in result["agents"]} == {"search", "load_all", "unknown"}
    assert "<svg" in (tmp_path / "demo.html").read_text()
    assert list((tmp_path / "env/share/toolpin/grafana").rglob("*.json"))
    with InstalledServer(tmp_path) as server:
        assert server.post("/v1/exchanges", content=lines(range(8))).json()["accepted"] == 8
        assert server.post("/v1/analyses").json()["agents"][0]["requests"] == 8
        for route in ("/", "/agent?name=generated-0", "/metrics"):
            assert "generated-0" in server.get(route).raise_for_status().text
        assert "ToolpinDown" in server.get("/runbook").text
        server.get("/page.js").raise_for_status()
