"""Makes 6d6c3c4.tar.xz, from generated traffic. Run it with that commit's code and tests on the path:

PYTHONPATH=OLD:OLD/analysis:OLD/collector:OLD/dashboards:OLD/exporter:OLD/migrations python make_6d6c3c4.py FILE
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.experiments.traffic import trial
from tests.support.coding_sessions import STATUS, claude_session
from tests.support.fleet import CALENDAR, lines, sessions
from tests.support.scripted_traffic import Log, catalog
from tests.support.server import Server, wait_for


def traffic():
    """An agent with two cohorts, and a coding client with a subagent, in a folder that 2bc3942 took for a home."""
    staging = sessions("desk", 22, tools=catalog(4, tokens=80)).entries
    for entry in staging:
        entry["session"] += "-staging"
        entry["response"]["id"] += "-staging"
    yield lines(sessions("desk", 25).entries, environment="production") + lines(staging, environment="staging")
    for number in range(3):
        own = claude_session(number, ["Bash"], "/home/user/shop")
        yield lines(own + claude_session(number, [f"?{STATUS}", STATUS], "/home/user/shop", subagent="Explore"))


def make(folder, kept):
    server = Server(folder, window_days=10_000, **CALENDAR)

    def run(*arguments):
        done = server.cli(*arguments)
        assert done.returncode == 0, done.stderr

    for number, text in enumerate(traffic()):
        (folder / f"{number}.jsonl").write_text(text)
        run("import", f"{number}.jsonl")
    with server:
        wait_for(lambda: "Made the report" in server.log, 300)
        remote = ("--url", server.url)
        run("experiment", "start", "--agent", "desk", "--name", "live", *remote)
        run(
            "experiment",
            "start",
            "--agent",
            "till",
            "--name",
            "harm",
            "--pin",
            "list_orders",
            "--share",
            "0.5",
            *remote,
        )
        harmful = trial("harm", 80, lambda treated, _: not treated, log=Log("till"))
        (folder / "till.jsonl").write_text(lines(harmful.entries))
        run("import", "till.jsonl", *remote)
        (kept / "result.json").write_bytes(server.post("/v1/analyses").raise_for_status().content)
        routes = ["/v1/experiments", "/report?format=json", *(f"/v1/history?agent={name}" for name in ("desk", "shop"))]
        (kept / "answers.json").write_text(
            json.dumps({each: server.get(each).raise_for_status().json() for each in routes})
        )
        run("export", kept / "export", *remote)
    shutil.copy(server.db, kept / "toolpin.duckdb")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as kept:
        make(Path(folder), Path(kept))
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            archive.add(kept, ".")
