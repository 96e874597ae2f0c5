"""A sender's name for a tool list never gives one agent another's tools."""

import hashlib
import json
from importlib import import_module

import duckdb
import pytest

from tests.support.exchanges import jsonl, messages, read, tool
from tests.support.stored import batch_of, count_rows, record
from toolpin.backend.remote import _bodies
from toolpin_collector.store import Store


def line(agent, step, digest, *names):
    entry = messages(tools=[tool(name) for name in names], response_id=f"{agent}-{step}")
    if not names:
        entry["request"].pop("tools", None)
    return entry | {"agent": agent, "tools_digest": digest, "timestamp": 1.7e9 + step}


def send(client, *lines):
    return client.post("/v1/exchanges", content=jsonl(lines)).json()["unknown_catalogs"]


def import_by_url(client, *lines):
    for body in _bodies(read(*lines)):
        assert client.post("/v1/records", content=body).json()["rejected"] == []


def one_by_one(client, *lines):
    for each in lines:
        send(client, each)


def lists_in(store):
    """The tools of each agent's requests, in order."""
    found = {}
    for traffic in store.reader.traffic():
        lists = [traffic.catalogs.get(key) for key in traffic.rows.sort_by("start")["catalog"].to_pylist()]
        found[traffic.agent] = [each and "".join(entry.name for entry in each.entries) for each in lists]
    return found


@pytest.mark.parametrize("sending", [send, import_by_url, one_by_one])
def test_a_full_list_is_believed_and_a_digest_stays_with_its_agent(client, sending):
    for number, digest in enumerate(["v1", "0" * 32]):
        one, two, early, never = (f"{name}{number}" for name in ("one", "two", "early", "never"))
        sending(client, line(one, 0, digest, "a"), line(early, 0, digest), line(two, 0, digest, "b"))
        sending(client, line(one, 1, digest), line(one, 2, digest, "c"), line(one, 3, digest), line(two, 1, digest))
        sending(client, line(never, 0, digest), line(early, 1, digest, "d"))
        expected = {one: ["a", "a", "c", "c"], two: ["b", "b"], early: ["d", "d"], never: [None]}
        assert expected.items() <= lists_in(client.service.store).items()


def test_digests_and_those_awaited_outlive_a_restart_and_a_rename(tmp_path):
    with Store(tmp_path / "s.duckdb") as store:
        store.writer.write(read(line("one", 0, "v1", "a"), line("one", 1, "v1", "b"), line("two", 0, "v1")))
    with Store(tmp_path / "s.duckdb") as store:
        store.writer.rename_agent("one", "new")
        store.writer.write(read(line("new", 2, "v1"), line("two", 1, "v1", "c")))
        assert lists_in(store) == {"new": ["a", "b", "b"], "two": ["c", "c"]}


def test_an_exporter_sends_its_list_once_for_all_its_agents(client):
    digest = hashlib.sha256(json.dumps([tool("a")], separators=(",", ":")).encode()).hexdigest()[:32]
    assert send(client, line("early", 0, digest)) == [digest]
    assert send(client, line("one", 0, digest, "a")) == send(client, line("two", 0, digest)) == []
    assert lists_in(client.service.store) == {"early": ["a"], "one": ["a"], "two": ["a"]}


def test_ids_that_senders_of_records_choose_do_not_collide(client):
    for agent in ("one", "two"):
        first = {"id": f"{agent}-0", "agent": agent, "source": "own", "catalog": "c1"}
        catalog = {"id": "c1", "entries": [{"name": "find", "definition": "d1"}]}
        definition = {"id": "d1", "name": "find", "description": agent}
        client.post("/v1/records", json={"records": [first], "catalogs": [catalog], "definitions": [definition]})
        client.post("/v1/records", json={"records": [first | {"id": f"{agent}-1"}]})
    found = {
        each.agent: (len(each.rows["catalog"].unique()), [item.description for item in each.definitions.values()])
        for each in client.service.store.reader.traffic()
    }
    assert found == {"one": (1, ["one"]), "two": (1, ["two"])}


def test_an_earlier_stores_digest_goes_on_for_the_agent_that_used_it_first(tmp_path, monkeypatch):
    exporters = "x" + "a" * 32
    (catalog,) = read(line("one", 0, "v1", "a")).catalogs.values()
    earlier = batch_of(*(record(name, agent=name, catalog="xv1", start=1) for name in ("one", "two")))
    earlier.catalogs = {"xv1": catalog, exporters: catalog}
    with Store(tmp_path / "s.duckdb") as store:
        store.writer.write(earlier)
    with duckdb.connect(tmp_path / "s.duckdb") as connection:
        connection.execute("DROP TABLE digests")
        monkeypatch.setattr("alembic.op.execute", connection.execute)
        import_module("toolpin_migrations.versions.0004_digests").upgrade()
    with Store(tmp_path / "s.duckdb") as store:
        assert count_rows(store, "digests") == 2
        store.writer.write(read(line("one", 0, "v1"), line("two", 0, "v1"), line("three", 0, exporters[1:])))
        assert lists_in(store) == {"one": ["a", "a"], "two": ["a", None], "three": ["a"]}


def test_what_comes_alone_under_a_senders_own_id_is_rejected_and_reaches_no_agent(client):
    catalog, definition = {"id": "c1", "entries": [{"name": "a"}]}, {"id": "d1", "name": "a"}
    answer = client.post("/v1/records", json={"catalogs": [catalog], "definitions": [definition]})
    assert [each["where"] for each in answer.json()["rejected"]] == ["definition d1", "catalog c1"]

    digest = {"agent": "one", "name": "c1", "catalog": "c1"}
    assert client.post("/v1/records", json={"catalogs": [catalog], "digests": [digest]}).json()["rejected"] == []
    records = [{"id": agent, "agent": agent, "source": "own", "catalog": "c1"} for agent in ("one", "two")]
    client.post("/v1/records", json={"records": records})
    assert lists_in(client.service.store) == {"one": ["a"], "two": [None]}


def test_an_import_that_is_cut_into_bodies_of_one_item_keeps_its_lists(client, monkeypatch):
    monkeypatch.setattr("toolpin.backend.remote.MAX_BODY_RECORDS", 1)
    import_by_url(client, line("one", 0, "v1", "a", "b"))
    import_by_url(client, line("one", 1, "v1"))
    assert lists_in(client.service.store) == {"one": ["ab", "ab"]}
