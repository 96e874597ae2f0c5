import itertools
import socket
import time
import zlib

import httpx2
import psutil
import pytest

from tests.support.load import Repeating, lines
from tests.support.server import Server, wait_for
from tests.support.stored import batch_of, count_rows, record, stored_rows
from toolpin.backend.history import History
from toolpin_collector.store import Store

needs_limits = pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs prlimit, which is Linux's")
UNLIMITED = -1


def test_sigterm_under_load_keeps_what_was_acknowledged_and_the_last_result(tmp_path):
    batches, acknowledged = itertools.count(0, 10), []

    def send():
        first = next(batches)
        try:
            response = server.post("/v1/exchanges", content=lines(range(first, first + 10)))
        except httpx2.TransportError:
            return time.sleep(0.05)
        return acknowledged.append(response.json()["accepted"])

    with Server(tmp_path) as server:
        server.post("/v1/exchanges", content=lines([10**6]))
        analysed = server.post("/v1/analyses").json()
        with Repeating(send, send):
            wait_for(lambda: len(acknowledged) > 4)
            assert server.stop() == 0
    assert server.log.endswith("Stopped.\n") and "ERROR" not in server.log
    assert not list(tmp_path.glob("*.wal"))
    with Store(server.db) as store:
        assert count_rows(store) == 1 + sum(acknowledged)
        assert analysed["agents"][0]["agent"] in [agent.agent for agent in History(store.documents).latest().agents]


@needs_limits
def test_a_full_disk_is_a_503_and_the_server_recovers_by_itself(tmp_path):
    with Server(tmp_path) as server:
        process, sent = psutil.Process(server.process.pid), itertools.count(0, 500)

        def send(first):
            return server.post("/v1/exchanges", content=lines(range(first, first + 500)))

        assert send(next(sent)).json()["accepted"] == 500
        process.rlimit(psutil.RLIMIT_FSIZE, (600_000, UNLIMITED))
        failed, response = next((first, answer) for first in sent if (answer := send(first)).status_code != 200)
        assert (response.status_code, response.headers["retry-after"]) == (503, "5")
        assert send(failed).status_code == 503
        assert server.get("/healthz").json() == {"status": "degraded"}
        for method, route in (("POST", "/v1/analyses"), ("GET", "/v1/backup"), ("GET", "/metrics"), ("GET", "/")):
            assert server.request(method, route).status_code in (200, 503), route

        process.rlimit(psutil.RLIMIT_FSIZE, (UNLIMITED, UNLIMITED))
        wait_for(lambda: send(failed).status_code == 200)
        assert server.get("/healthz").json() == {"status": "ok"}
        server.kill()
    assert "The store failed" in server.log and "Traceback" not in server.log
    with Store(server.db) as store:
        rows = stored_rows(store)
    assert len(rows) == len({row["id"] for row in rows}) == failed + 500


def gzip_of_spaces(mebibytes):
    packer = zlib.compressobj(wbits=31)
    member = packer.compress(b" " * 2**20) + packer.flush()
    return member * mebibytes


@needs_limits
def test_a_gzip_bomb_and_deep_nesting_are_refused_under_a_memory_cap(tmp_path):
    deep = 50_000
    bodies = [
        ("/v1/exchanges", gzip_of_spaces(8192), 413, "64 MiB after decompression"),
        ("/v1/records", gzip_of_spaces(8192), 413, "64 MiB after decompression"),
        ("/v1/exchanges", b'{"other":' * 2_000_000 + b"1" + b"}" * 2_000_000, 413, "48 MiB of memory"),
        ("/v1/exchanges", b"[" * deep + b"]" * deep, 400, "line 1"),
        ("/v1/exchanges", b'{"request":{"tools":' + b"[" * deep + b"]" * deep + b"}}", 400, "nest"),
        ("/v1/exchanges", b'{"other":' * deep + b"1" + b"}" * deep, 400, "nest"),
        ("/v1/litellm", b'{"other":' * deep + b"1" + b"}" * deep, 400, "nest"),
        ("/v1/traces", b'{"other":' * deep + b"1" + b"}" * deep, 400, "nest"),
        ("/v1/records", b'{"records":' + b"[" * deep + b"]" * deep + b"}", 400, "nest"),
    ]
    with Server(tmp_path) as server:
        server.post("/v1/exchanges", content=lines([0]))
        server.post("/v1/analyses")
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 400 * 2**20, UNLIMITED))
        for route, body, status, cause in bodies:
            response = server.post(route, content=body, headers={"Content-Type": "application/json"})
            assert response.status_code == status and cause in response.text, response.text
        assert server.post("/v1/exchanges", content=lines([1])).json()["accepted"] == 1


def test_retention_deletes_old_traffic_only_when_set(open_client):
    now = time.time()
    keeping = open_client().service
    keeping.write(batch_of(record("old", start=now - 31 * 86400), record("new", start=now - 29 * 86400)))
    keeping.start()
    wait_for(lambda: keeping.latest)
    keeping.close()
    assert count_rows(keeping.store) == 2

    pruning = open_client(retention_days=30).service
    assert pruning.latest.analyzed_at == keeping.latest.analyzed_at, "the last result is restored on start"
    pruning.start()
    wait_for(lambda: [row["start"] for row in stored_rows(pruning.store)] == [now - 29 * 86400])


def test_a_port_in_use_is_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = Server(tmp_path).cli("serve", "--port", taken.getsockname()[1])
    assert finished.returncode == 1
    assert finished.stderr.startswith("Cannot listen on 127.0.0.1 port") and finished.stderr.count("\n") == 1
    assert not (tmp_path / "toolpin.duckdb").exists()
