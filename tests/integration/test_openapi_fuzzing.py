"""Schemathesis, a program of its own, sends what the OpenAPI schema allows and what it forbids."""

import subprocess
import sys
from pathlib import Path

from tests.support.load import exporter_line, lines
from tests.support.server import Server


def test_schemathesis_finds_no_server_error(tmp_path):
    with Server(tmp_path) as server:
        server.post("/v1/exchanges", content=exporter_line(0, with_tools=True) + b"\n" + lines(range(16)))
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        options = "--checks not_a_server_error,response_schema_conformance --phases coverage,fuzzing"
        options += " --max-examples 15 --seed 1 --request-timeout 120 --suppress-health-check all --no-color"
        finished = subprocess.run([*command, *options.split()], cwd=tmp_path, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stdout
        # Whatever the generated records were, they must not break the next analysis.
        assert server.get("/v1/recommendations?since=1970-01-01").status_code == 200
    assert "ERROR" not in server.log, server.log
    print(finished.stdout)
