"""What each release stored, exported and sent must give what it gave. The `make_*.py` scripts made the files."""

import gzip
import json
import zlib

import duckdb
import pytest

from tests.support.command import json_of, toolpin
from tests.support.released import RELEASES, unpacked
from tests.support.server import Server
from toolpin.backend.history import History
from toolpin_collector.store import Store

TABLES = ("records", "catalogs", "definitions", "listings", "documents")


@pytest.fixture(params=RELEASES)
def released(request, tmp_path):
    return unpacked(request.param, tmp_path)


def counts(result):
    return {
        agent["agent"]: (
            [agent[key] for key in ("sessions", "requests", "tokens", "model")],
            [agent["search"][key] for key in ("count", "empty")],
            # 6d6c3c4 could take an experiment's treatment for the agent's own setup.
            {tool["name"]: (tool["calls"], agent["agent"] != "till" and tool["deferred"]) for tool in agent["tools"]},
        )
        for agent in result["agents"]
    }


def released_counts(folder):
    found = counts(json.loads((folder / "result.json").read_text()))
    assert len(found) >= 4
    return found


def contents(path):
    with duckdb.connect(path) as store:
        tables = {name: store.table(name).to_arrow_table().to_pylist() for name in TABLES}
    documents = {(each["kind"], each["name"]): zlib.decompress(each["body"]) for each in tables["documents"]}
    return tables | {
        "documents": {key: json.loads(body) if body[:1] == b"{" else body for key, body in documents.items()}
    }


def within(new, old):
    """`new`, without the columns and fields that `old` lacks."""
    if isinstance(old, dict):
        return {key: within(new[key], item) for key, item in old.items()}
    return [within(*pair) for pair in zip(new, old, strict=True)] if isinstance(old, list) else new


def test_its_store_opens_whole(released):
    before = contents(released / "toolpin.duckdb")
    Store(released / "toolpin.duckdb").close()
    assert before["records"] and before["documents"]
    for (kind, _), document in before["documents"].items():
        for agent in document["agents"] if kind in ("result", "report") else ():
            for cohort in agent.get("cohorts", []):  # a cohort is given what its agent had
                del cohort["experiments"], cohort["success"], cohort["verification"]
    assert within(contents(released / "toolpin.duckdb"), before) == before
    with Server(released) as server:
        assert counts(server.get("/v1/recommendations?since=2020-01-01").json()) == released_counts(released)
        assert server.get("/").status_code == server.get("/metrics").status_code == 200


def test_its_export_is_read_and_can_be_added_to(released):
    def exported():
        return counts(json_of(toolpin(released, "recommend", "--parquet", "export", "--since", "2020-01-01", "--json")))

    assert exported() == released_counts(released)
    line = {"agent": "later", "response": {"type": "message", "content": [], "usage": {"input_tokens": 9}}}
    line["request"] = {"tools": [{"name": "refund", "description": "Refunds an order."}]}
    assert toolpin(released, "import", "-", "--db", "toolpin.duckdb", stdin=json.dumps(line)).returncode == 0
    assert toolpin(released, "export", "export", "--db", "toolpin.duckdb").returncode == 0
    both = exported()
    assert both.pop("later")[2] == {"refund": (0, False)}
    assert both == released_counts(released)


def test_the_first_exporter_still_reports(tmp_path):
    released = unpacked("2bc3942", tmp_path)
    with Server(released / "new", collect_only=True) as server:
        for headers, body in json.loads((released / "posts.json").read_text()):
            sent = {name: value for name, value in headers.items() if name not in ("Host", "Content-Length")}
            answer = server.post("/v1/exchanges", headers=sent, content=gzip.compress(body.encode())).json()
            assert (answer["accepted"], answer["rejected"], answer["unknown_catalogs"]) == (
                len(body.splitlines()),
                [],
                [],
            )
        assert counts(server.get("/v1/recommendations?since=2020-01-01").json()) == released_counts(released)


def test_its_latest_result_and_every_summary_are_read(released):
    documents = contents(released / "toolpin.duckdb")["documents"]
    summaries = [body for (kind, _), body in documents.items() if kind == "history"]
    with Store(released / "toolpin.duckdb") as store:
        history = History(store.documents)
        then = {agent["agent"]: agent for agent in json.loads((released / "result.json").read_text())["agents"]}
        for agent in history.latest().agents:
            lead, stored = agent.lead, then.pop(agent.agent)
            assert (lead.verdict.summary, lead.model) == (stored["verdict"]["summary"], stored["model"])
            assert [each.name for each in lead.experiments] == [each["name"] for each in stored.get("experiments", [])]
            assert [bool(each.files) for each in lead.configs] == [True] * len(stored["configs"])
            assert (lead.follows is None) == ("/" not in agent.agent)
            own = history.of(agent.agent, lead.model, lead.environment or "").history
            assert len(own) == sum(agent.agent in each for each in summaries) > 0
    assert not then


def test_the_experiments_and_the_report_of_6d6c3c4_are_kept(tmp_path):
    answers = json.loads((unpacked("6d6c3c4", tmp_path) / "answers.json").read_text())
    with Server(tmp_path, collect_only=True) as server:
        for route in ("/v1/experiments", "/v1/history?agent=desk", "/v1/history?agent=shop"):
            assert within(server.get(route).json(), answers[route]) == answers[route]
        report, then = server.get("/report?format=json").json(), answers["/report?format=json"]
        assert (counts(report), report["todo"]) == (counts(then), then["todo"])
        assert "Turn on tool search" in server.get("/report").text
        assert "Harmful, stopped" in server.get("/agent?name=till").text


def test_history_under_the_first_releases_name_moves_to_the_agent(tmp_path):
    path = unpacked("6d6c3c4", tmp_path) / "toolpin.duckdb"
    first = json.loads((tmp_path / "answers.json").read_text())["/v1/history?agent=shop"]["history"][0]
    body = zlib.compress(json.dumps({"default": first | {"sessions": 77}}).encode())
    with duckdb.connect(path) as store:
        store.execute(
            "INSERT INTO documents (kind, name, saved, body) VALUES ('history', '2026-01-01T00:00', 0, ?)", [body]
        )
    with Store(path) as store:
        assert History(store.documents).of("shop").history[0].sessions == 77
