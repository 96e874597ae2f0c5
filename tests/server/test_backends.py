import itertools
import json
import socket
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec
import pyarrow.parquet
import pytest
import typer

from tests.support.load import Repeating, exporter_line, lines
from tests.support.server import Server, wait_for
from tests.support.stored import add_catalog, batch_of, count_rows, record
from toolpin.backend import open_backend, remote
from toolpin.settings import Settings
from toolpin_collector.errors import UserError
from toolpin_collector.readers.exchange import read_body
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store import Store
from toolpin_collector.store.parquet import publish, read_positions

TOKENS = {"ingest_token": "for-sending", "read_token": "for-reading", "admin_token": "for-changing"}
SINCE = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), **TOKENS) as running:
        yield running


@pytest.fixture
def server(shared_server):
    with open_backend(Settings(**TOKENS), None, shared_server.url) as backend:
        backend.prune(datetime.now(UTC))
    return shared_server


def test_a_file_and_a_server_answer_alike(server, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "_BODY_BYTES", 8_000)
    log = b"\n".join([exporter_line(0, with_tools=True), b"{cut", lines(range(32))])

    def answers(db, url):
        with open_backend(Settings(**TOKENS), db, url, create=True) as backend:
            return [
                backend.write(read_body(log, ReadOptions())),
                json.loads(msgspec.json.encode(backend.recommend(SINCE, optimize="cost").agents)),
                [agent.agent for agent in backend.recommend(agent="generated-3").agents],
                backend.whatif("generated-1", "search", ["tool_5", "tool_6"], SINCE),
                backend.prune(datetime.now(UTC)),
            ]

    local = answers(tmp_path / "local.duckdb", None)
    assert answers(None, server.url) == local
    assert (local[0].accepted, local[0].duplicates, len(local[0].rejected)) == (32, 1, 1)
    assert (len(local[1]), local[2], local[3].pins, local[4]) == (4, ["generated-3"], ["tool_5", "tool_6"], 32)


def test_a_batch_that_the_server_rejects_whole_is_an_account_and_not_an_error(server):
    with open_backend(Settings(**TOKENS), None, server.url) as backend:
        ingest = backend.write(batch_of(record("a", output=-1)))
    assert ingest.accepted == 0 and "output" in ingest.rejected[0].reason


def test_a_backup_taken_under_load_restores(server, tmp_path, open_client):
    batches, acknowledged = itertools.count(0, 25), []

    def send():
        first = next(batches)
        acknowledged.append(server.post("/v1/exchanges", content=lines(range(first, first + 25))).json()["accepted"])

    server.post("/v1/exchanges", content=exporter_line(0, with_tools=True))
    server.post("/v1/analyses")
    with Repeating(send):
        wait_for(lambda: len(acknowledged) > 2)
        before = sum(acknowledged)
        with open_backend(Settings(**TOKENS), None, server.url) as backend:
            backend.backup(tmp_path / "toolpin.duckdb")
    assert [path.name for path in tmp_path.iterdir()] == ["toolpin.duckdb"]
    wait_for(lambda: not list(server.folder.glob(".toolpin-*")))

    restored = open_client()
    assert restored.get("/v1/history?agent=generated-0").json()["history"]
    agents = restored.post("/v1/analyses").json()["agents"]
    held = sum(agent["requests"] for agent in agents)
    assert before < held <= 1 + sum(acknowledged) and held % 25 == 0
    assert len(agents[0]["tools"]) == 58
    assert restored.post("/v1/exchanges", content=lines(range(held + 5))).json()["accepted"] == 5


def test_an_export_from_a_server_holds_only_what_is_new(server, tmp_path):
    with open_backend(Settings(**TOKENS), None, server.url) as backend:
        for count, new in ((5, 5), (8, 3), (8, 0)):
            server.post("/v1/exchanges", content=lines(range(count)))
            scratch = tmp_path / f"scratch-{new}"
            scratch.mkdir()
            backend.export(read_positions(tmp_path / "export"), scratch)
            assert publish(scratch, tmp_path / "export") == new
    assert pyarrow.parquet.read_table(tmp_path / "export" / "records").num_rows == 8


def test_the_commands_work_on_a_file_and_never_overwrite(tmp_path):
    idle = Server(tmp_path)
    with Store(idle.db) as store:
        batch = batch_of(record("new", start=2e9))
        batch.add(record("old", start=1e9, catalog=add_catalog(batch, "refund")))
        store.writer.write(batch)
    assert idle.cli("backup", "copy.duckdb").returncode == 0
    assert idle.cli("prune").returncode == 2
    assert idle.cli("prune", "--before", "2020-01-01").stdout == "Deleted 1 request from before 2020-01-01 00:00 UTC.\n"
    with open_backend(Settings(), idle.db, None) as backend:
        with pytest.raises(UserError, match="already exists"):
            backend.backup(tmp_path / "copy.duckdb")
        with pytest.raises(UserError, match="No such file"):
            backend.backup(tmp_path / "absent" / "copy.duckdb")
    with Store(tmp_path / "copy.duckdb") as copy:
        assert (count_rows(copy), count_rows(copy, "definitions")) == (2, 1)


def failure(db=None, url=None, **settings):
    with pytest.raises(UserError) as caught, open_backend(Settings(**settings), db, url) as backend:
        backend.recommend()
    return str(caught.value)


def test_each_mistake_gets_its_own_sentence(server, tmp_path):
    assert "no store at" in failure(db=tmp_path / "absent.duckdb") and not list(tmp_path.iterdir())
    assert "TOOLPIN_READ_TOKEN" in failure(url=server.url, read_token="wrong")
    assert "http://" in failure(url="127.0.0.1:8741")
    assert "SECRET" not in failure(url=server.url, read_token="SECRET\nSECRET")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "toolpin serve" in failure(url=f"http://127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(typer.BadParameter), open_backend(Settings(), tmp_path / "a", server.url):
        pass


@pytest.fixture
def scripted():
    """A loopback server that gives the listed answers in turn."""
    script = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, wait = (*script.pop(0), "3")[:3]
            self.send_response(status)
            self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{mock.server_port}", script
        mock.shutdown()


def test_a_busy_server_is_retried_and_then_given_up(scripted, monkeypatch):
    url, script = scripted
    pauses = []
    monkeypatch.setattr(remote, "sleep", pauses.append)
    script += [(429, b""), (503, b""), (503, b""), (200, b'{"accepted": 1}')]
    with open_backend(Settings(), None, url) as backend:
        assert backend.write(batch_of(record("a"))).accepted == 1
    assert pauses == [3, 3, 4]
    script += [(503, b'{"detail": "The disk is full."}')] * 7
    assert failure(url=url).endswith("answered 503: The disk is full.") and not script
    script += [(503, b'{"detail": "A bug."}', "300"), (200, b"{}")]
    assert failure(url=url).endswith("answered 503: A bug.")


def test_an_older_server_refuses_every_body_and_is_named_as_the_cause(scripted):
    assert all("digests" in json.loads(body) for body in remote._bodies(batch_of(record("a"))))
    url, script = scripted
    script += [(400, b'{"detail": "The body is not a batch of records: Object contains unknown field `digests`."}')]
    with open_backend(Settings(), None, url) as backend, pytest.raises(UserError, match="upgrade it first"):
        backend.write(batch_of(record("a")))


def test_another_programs_page_is_neither_a_result_nor_a_backup(scripted, tmp_path):
    url, script = scripted
    script += [(200, b"<html>")] * 2 + [(200, b"{}")]
    assert "not as toolpin does" in failure(url=url)
    with open_backend(Settings(), None, url) as backend:
        with pytest.raises(UserError, match="not as toolpin does"):
            backend.backup(tmp_path / "copy.duckdb")
        with pytest.raises(UserError, match="not as toolpin does"):
            backend.write(batch_of(record("a")))
    assert not list(tmp_path.iterdir())
