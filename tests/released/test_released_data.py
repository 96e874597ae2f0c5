"""What commit 2bc3942 stored, exported and sent must give the counts that it gave. `make_fixture.py` made the files."""

import gzip
import json
import tarfile
from pathlib import Path

import duckdb
import pytest

from tests.support.command import json_of, toolpin
from tests.support.server import Server
from toolpin_collector.store import Store

TABLES = ("records", "catalogs", "definitions", "listings", "documents")


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("2bc3942.tar.xz")) as archive:
        archive.extractall(tmp_path, filter=getattr(tarfile, "data_filter", None))
    return tmp_path


def counts(result):
    return {
        agent["agent"]: (
            [agent[key] for key in ("sessions", "requests", "tokens", "model")],
            [agent["search"][key] for key in ("count", "empty")],
            {tool["name"]: (tool["calls"], tool["deferred"]) for tool in agent["tools"]},
        )
        for agent in result["agents"]
    }


def released_counts(folder):
    found = counts(json.loads((folder / "result.json").read_text()))
    assert len(found) >= 5
    return found


def contents(path):
    with duckdb.connect(path) as store:
        return {name: store.table(name).to_arrow_table().to_pylist() for name in TABLES}


def within(new, old):
    """`new`, without the columns and fields that `old` lacks."""
    if isinstance(old, dict):
        return {key: within(new[key], item) for key, item in old.items()}
    return [within(*pair) for pair in zip(new, old, strict=True)] if isinstance(old, list) else new


def test_its_store_opens_whole(released):
    before = contents(released / "toolpin.duckdb")
    Store(released / "toolpin.duckdb").close()
    assert before["records"] and before["documents"]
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


def test_its_exporter_still_reports(released):
    with Server(released / "new") as server:
        for headers, body in json.loads((released / "posts.json").read_text()):
            sent = {name: value for name, value in headers.items() if name not in ("Host", "Content-Length")}
            answer = server.post("/v1/exchanges", headers=sent, content=gzip.compress(body.encode())).json()
            assert (answer["accepted"], answer["rejected"], answer["unknown_catalogs"]) == (
                len(body.splitlines()),
                [],
                [],
            )
        assert counts(server.get("/v1/recommendations?since=2020-01-01").json()) == released_counts(released)
