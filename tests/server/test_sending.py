import gzip
import json

import pytest

from tests.support.load import DIGEST, exporter_line, lines, raw_line
from tests.support.stored import count_rows, stored_rows

RECORD = {"id": "a", "agent": "support", "source": "test"}


def send(client, body, **headers):
    return client.post("/v1/exchanges", content=body, headers=headers)


def test_every_framing_gives_the_same_requests(client):
    log = lines(range(3), raw_line)
    entries = [json.loads(line) for line in log.splitlines()]
    assert send(client, log).json()["accepted"] == 3
    for body in (json.dumps(entries, indent=2), gzip.compress(log), b"\xef\xbb\xbf" + log.replace(b"\n", b"\r\n")):
        assert send(client, body).json()["duplicates"] == 3
    assert send(client, gzip.compress(log), **{"Content-Encoding": "gzip"}).json()["duplicates"] == 3
    assert send(client, json.dumps(entries[0], indent=2)).json()["duplicates"] == 1
    assert len({row["id"] for row in stored_rows(client.service.store)}) == 3


def test_a_partly_bad_batch_is_stored_listed_and_counted(client):
    response = send(client, b"\n".join([exporter_line(0), b'{"response": {"id": "SECRET', exporter_line(1)]))
    (rejection,) = response.json()["rejected"]
    assert (response.status_code, response.json()["accepted"]) == (200, 2)
    assert "2" in rejection["where"] and rejection["reason"] and "SECRET" not in response.text
    assert 'toolpin_ingest_records_total{outcome="rejected"} 1.0' in client.get("/metrics").text


def test_a_wholly_bad_batch_is_a_400_with_the_cause(client):
    response = send(client, b"this is not JSON")
    assert response.status_code == 400 and "JSON" in response.json()["detail"]


def with_nul(value):
    if isinstance(value, dict):
        return {key: item if key in ("type", "role") else with_nul(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(with_nul, value))
    return f"{value}\x00" if isinstance(value, str) else value


def test_a_nul_in_every_string_of_one_exchange_costs_no_other(client):
    odd = json.dumps(with_nul(json.loads(raw_line(0)))).encode()
    receipt = send(client, lines(range(1, 50)) + b"\n" + odd + b"\n" + lines(range(50, 100))).json()
    assert receipt["accepted"] >= 99 and receipt["accepted"] + len(receipt["rejected"]) == 100
    agents = client.post("/v1/analyses").json()["agents"]
    assert sum(agent["requests"] for agent in agents) == receipt["accepted"]


def test_an_unknown_catalog_is_asked_for_until_it_comes(client):
    assert send(client, exporter_line(0)).json()["unknown_catalogs"] == [DIGEST]
    again = send(client, exporter_line(0, with_tools=True)).json()
    assert (again["unknown_catalogs"], again["accepted"], again["duplicates"]) == ([], 0, 1)
    assert send(client, exporter_line(1)).json()["unknown_catalogs"] == []


def test_listeners_hear_of_each_request_once_and_cannot_break_ingest(client):
    heard = []
    client.service.on_stored(lambda records: 1 / 0)
    client.service.on_stored(heard.extend)
    assert [send(client, lines(range(n))).status_code for n in (2, 3)] == [200, 200]
    assert len(heard) == 3


def test_records_are_checked_one_by_one(client):
    wrong = [{"output": -1}, {"agent": ""}, {"kind": "prompt"}, {"start": 1e300}, {"calls": [{"name": 5}]}]
    body = {
        "records": [RECORD | {"prompt": "SECRET"}, *(RECORD | fields for fields in wrong)],
        "definitions": [{"id": "d", "name": "n", "parameters": "{not JSON"}],
        "catalogs": [{"id": "c"}],
    }
    receipt = client.post("/v1/records", json=body).json()
    places = [f"records[{n}]" for n in range(1, 6)] + ["catalogs[0]", "definitions[0]"]
    assert (receipt["accepted"], [item["where"] for item in receipt["rejected"]]) == (1, places)
    assert "SECRET" not in str(stored_rows(client.service.store))
    assert count_rows(client.service.store, "definitions") == 0


@pytest.mark.parametrize(("keep_queries", "stored"), [(None, None), (False, None), (True, "refund")])
def test_search_queries_are_dropped_unless_the_server_keeps_them(open_client, keep_queries, stored):
    client = open_client(keep_queries=keep_queries)
    searching = {"searches": [{"server_side": True, "query": "refund"}], "outcomes": [{"query": "refund"}]}
    client.post("/v1/records", json={"records": [RECORD | searching]})
    (row,) = stored_rows(client.service.store)
    assert row["searches"][0]["query"] == row["outcomes"][0]["query"] == stored
