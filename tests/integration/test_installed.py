"""toolpin as users install it, away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=800)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_works_once_installed(origin, tmp_path, program):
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
