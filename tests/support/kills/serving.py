"""Kills a server while senders post to it. What it acknowledged must be stored, and nothing twice."""

import itertools
import logging
import socket
import threading

import httpx2

from tests.support.kills.victim import Victim
from tests.support.load import Repeating, lines, response_id
from toolpin.server.process import serve
from toolpin.settings import Settings
from toolpin_collector.rows import id_hash
from toolpin_collector.store import Store, inbox
from toolpin_collector.store.arrow import fetch
from toolpin_collector.store.writing import Writer

BATCH = 40
SENDERS = 3
_MOST_COMMITS = 6  # of one server


class _Senders:
    """Only a batch without an answer is sent again, so one that was acknowledged and lost stays lost."""

    def __init__(self, client, port):
        self._client, self._url = client, f"http://127.0.0.1:{port}/v1/exchanges"
        self._new, self._unanswered = itertools.count(0, BATCH), []
        self.acknowledged, self.serving = [], threading.Event()

    def send(self):
        if not self.serving.wait(0.05):
            return
        try:
            first = self._unanswered.pop()
        except IndexError:
            first = next(self._new)
        try:
            self._post(first)
        except httpx2.TransportError:
            self._unanswered.append(first)

    def send_unanswered(self):
        while self._unanswered:
            self._post(self._unanswered.pop())

    def _post(self, first):
        numbers = range(first, first + BATCH)
        receipt = self._client.post(self._url, content=lines(numbers)).raise_for_status().json()
        assert (receipt["accepted"], receipt["duplicates"]) in ((BATCH, 0), (0, BATCH)), "half a batch was stored"
        self.acknowledged.extend(numbers)


def kill_while_serving(folder, count, rounds, chance):
    """Returns how many requests were acknowledged."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = Settings(db=folder / "served.duckdb", port=port, collect_only=True)

    def start(often_checkpointing=False):
        server = Victim(rounds, _serve, settings, often_checkpointing)
        server.wait_until_told()
        return server

    with httpx2.Client(timeout=120, trust_env=False) as client:
        senders = _Senders(client, port)
        with Repeating(*[senders.send] * SENDERS):
            for number in range(count):
                server = start(often_checkpointing=number % 2 == 1)
                senders.serving.set()
                *_, kind = itertools.islice(server.writes(), chance.randint(2, _MOST_COMMITS))
                senders.serving.clear()
                server.kill_within(kind, chance)
        server = start()
        senders.send_unanswered()
        server.kill()

    with Store(settings.db) as store, store.database.connect() as connection:
        stored = sorted(fetch(connection, "SELECT id FROM records")["id"].to_pylist())
    assert stored == sorted(id_hash(response_id(n)) for n in senders.acknowledged), "a request was lost or doubled"
    return len(stored)


def _serve(reporter, settings, often_checkpointing):
    def on_start(service):
        if often_checkpointing:  # DuckDB would wait for 16 MB of log, which no server here lives to see
            with service.store.database.connect() as connection:
                connection.execute("SET checkpoint_threshold = '1KB'")
        reporter.tell("listening")

    logging.disable(logging.INFO)
    inbox._MOST_BYTES = 50_000  # Every third commit then moves the inbox's rows into `records`.
    reporter.watch(Writer, "write_all", "ingest, with a checkpoint" if often_checkpointing else "ingest")
    serve(settings, on_start=on_start)
