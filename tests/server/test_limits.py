import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.load import exporter_line, lines, raw_line
from tests.support.server import wait_for
from tests.support.stored import batch_of, count_rows, record
from toolpin_collector.ingest import limits
from toolpin_collector.ingest.limits import Refusal


def refusal(client, body, route="/v1/exchanges", **headers):
    response = client.post(route, content=body, headers=headers)
    return response.status_code, response.json()["detail"]


def test_size_is_limited_whether_declared_or_not(client):
    over = b" " * (limits.MAX_BODY_BYTES + 1)
    for body in (over, iter([over])):
        status, detail = refusal(client, body)
        assert status == 413 and "32 MiB" in detail
    assert client.service.committer.counts.rejected == 2


def test_bad_compression_is_named(client):
    assert refusal(client, gzip.compress(raw_line(0))[:-20]) == (400, "The body is damaged or cut-off gzip.")
    assert refusal(client, b"{}", **{"Content-Encoding": "br"})[0] == 415


def test_a_long_name_is_refused_by_its_limit(client):
    entry = json.loads(exporter_line(0))
    status, detail = refusal(client, json.dumps(entry | {"agent": "a" * 257}))
    assert status == 400 and "256" in detail
    assert client.post("/v1/exchanges", json=entry | {"agent": "a" * 256}).json()["accepted"] == 1


def test_deferred_tools_are_limited_on_both_routes(client):
    def exchange(count):
        entry = json.loads(raw_line(0))
        entry["request"]["tools"] = [{"name": f"t{n}", "input_schema": {}, "defer_loading": True} for n in range(count)]
        return json.dumps(entry)

    catalog = {"id": "c", "entries": [{"name": f"t{n}", "deferred": True} for n in range(10_001)]}
    for route, body in (("/v1/exchanges", exchange(10_001)), ("/v1/records", json.dumps({"catalogs": [catalog]}))):
        status, detail = refusal(client, body, route)
        assert status == 400 and "10,000" in detail
    assert client.post("/v1/exchanges", content=exchange(10_000)).json()["accepted"] == 1


def test_entries_in_one_body_are_limited(client):
    for route, body in (("/v1/exchanges", b"{}\n" * 50_001), ("/v1/records", json.dumps({"records": [{}] * 50_001}))):
        status, detail = refusal(client, body, route)
        assert status in (400, 413) and "50000" in detail.replace(",", "")


def test_agents_are_limited_and_pruning_frees_their_places(open_client):
    client = open_client(max_agents=2)
    receipt = client.post("/v1/exchanges", content=lines([0, 8, 16, 1])).json()
    assert receipt["accepted"] == 3 and "2 agents" in receipt["rejected"][0]["reason"]
    status, detail = refusal(client, exporter_line(16))
    assert status == 400 and "max_agents" in detail
    client.post("/v1/prune", params={"before": datetime.now(UTC).isoformat()})
    assert client.post("/v1/exchanges", content=exporter_line(16)).json()["accepted"] == 1


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_QUEUED_RECORDS", 2), ("MAX_OPEN_REQUESTS", 1), ("MAX_OPEN_BYTES", 2000)]
)
def test_overload_is_a_429_and_passes(client, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with ThreadPoolExecutor() as pool:
        with client.service.store.writer.lock:
            held = pool.submit(client.post, "/v1/exchanges", content=lines([1, 2]))
            wait_for(lambda: client.service.committer.queued_batches == 1)
            refused = client.post("/v1/exchanges", content=lines([3, 4]))
            assert not held.done(), "an answer must wait for its commit"
        assert held.result().json()["accepted"] == 2
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert client.post("/v1/exchanges", content=lines([3, 4])).json()["accepted"] == 2
    assert client.service.committer.queued_records == 0


def test_waiting_batches_share_a_commit_and_a_bad_one_fails_alone(client, monkeypatch):
    writer, committer = client.service.store.writer, client.service.committer
    groups, write_all, writing = [], writer.write_all, threading.Event()

    def noting(batches):
        groups.append(len(batches))
        writing.set()
        return write_all(batches)

    monkeypatch.setattr(writer, "write_all", noting)
    with writer.lock:
        committer.submit(batch_of(record("first")))
        assert writing.wait(60)
        before, bad, after = (committer.submit(batch_of(record(n, output=[5, "five", 5][n]))) for n in range(3))

    assert before.result().ingest.accepted == after.result().ingest.accepted == 1
    assert isinstance(bad.exception(), Refusal)
    assert groups[:2] == [1, 3] and count_rows(client.service.store) == 3


def test_litellm_is_told_of_overload_with_the_status_that_it_retries(client, monkeypatch):
    assert client.post("/v1/litellm", content=b"{}", headers={"Content-Encoding": "br"}).status_code == 415
    monkeypatch.setattr(limits, "MAX_OPEN_REQUESTS", 0)
    refused = client.post("/v1/litellm", json=[])
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
