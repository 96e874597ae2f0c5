from datetime import UTC, datetime

import pytest

from tests.support.coding_sessions import claude_session, codex_session
from tests.support.command import json_of, toolpin, write_log
from toolpin.demo.fleet import fleet_exchanges

# One loads every tool, one has the provider search, and one searches by itself.
AGENTS = ("support-assistant", "incident-responder", "invoice-processor")


@pytest.fixture(scope="session")
def two_collectors(tmp_path_factory):
    """A folder with the exports `a` and `b`, and what one store with all the traffic says.

    Requests alternate between the collectors, so every session is split. A fifth reach both, some under another name.
    Some sessions have a label on one request only, and an outcome.
    """
    folder = tmp_path_factory.mktemp("collectors")
    entries = [entry for entry in fleet_exchanges(datetime.now(UTC), only=AGENTS) if "request" in entry][-1200:]
    catalogs = {entry["tools_digest"]: entry["request"]["tools"] for entry in entries if "tools" in entry["request"]}
    entries = [entry for entry in entries if entry["tools_digest"] in catalogs]
    labelled = list({entry["session"]: entry for entry in entries}.values())[::5]
    for entry in labelled:
        entry["labels"] = {"environment": "staging", "task": "triage"}
    outcomes = [{"agent": e["agent"], "session": e["session"], "outcome": {"success": True}} for e in labelled]
    unnamed = [{key: value for key, value in entry.items() if key != "agent"} for entry in entries[1::10]]
    parts = {"a": [*entries[::2], *entries[3::10], *unnamed], "b": entries[1::2] + outcomes}
    parts["whole"] = entries + outcomes
    # Two clients in one folder get their names only once both exports are read.
    claude, codex = claude_session(0, ["Bash"]), codex_session(1, "wiki", "page_1")
    for name, lines in (("a", claude), ("b", codex), ("whole", claude + codex)):
        parts[name] = parts[name] + lines
    for name, part in parts.items():
        toolpin(folder, "import", write_log(folder / f"{name}.jsonl", part), "--db", f"{name}.duckdb")
    for name in "ab":
        assert toolpin(folder, "export", name, "--db", f"{name}.duckdb").returncode == 0
    whole = json_of(toolpin(folder, "recommend", "--db", "whole.duckdb", "--since", "2020-01-01", "--json"))
    staging = [cohort for agent in whole["agents"] for cohort in agent["cohorts"] if cohort["environment"]]
    assert sum(cohort["sessions"] for cohort in staging) == len(labelled)
    assert sum(agent["success"]["successes"] for agent in whole["agents"] if agent["success"]) == len(labelled)
    assert sum(agent["requests"] for agent in whole["agents"]) == len(entries) + 4
    assert {"shop@claude-code", "shop@codex"} < {agent["agent"] for agent in whole["agents"]}
    return folder, timeless(whole)


def timeless(result):
    """Without what depends on the moment of the analysis."""
    clocked = {"activity": None, "weekly_saving": None}
    return [agent | clocked | {"cohorts": [c | clocked for c in agent["cohorts"]]} for agent in result["agents"]]


@pytest.fixture(scope="session")
def comparable():
    return timeless
