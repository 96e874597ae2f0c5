"""Rounds of `kill -9`, each followed by a check that nothing acknowledged is lost and nothing is there twice."""

import itertools
import multiprocessing
import os
import random
import shutil
import socket
import time
from contextlib import suppress
from importlib import import_module

import duckdb
import httpx2

from tests.store.test_first_format import make_first_format
from tests.support.forking import Forked
from tests.support.load import Repeating, lines, post_until_stored, response_id
from tests.support.server import wait_for
from toolpin.rollouts.ledger import Ledger
from toolpin_collector.rows import id_hash
from toolpin_collector.store import Store

BATCH = 40
SENDERS = 3
STATES = ("running", "promoted", "stopped")
_FINGERPRINT = "SELECT count(*), sum(hash(id, agent, uncached, calls[1].name, searches[1].found)) FROM records"


class RestartingServer:
    """A server on a fixed port whose start is not waited for, so that senders meet every stage of it."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._folder, self.db, self.url = folder, folder / "toolpin.duckdb", f"http://127.0.0.1:{self._port}"

    def start(self):
        # The traffic is older than this window, so that no round is spent waiting for an analysis.
        variables = os.environ | {"TOOLPIN_WINDOW_DAYS": "1"}
        self.process = Forked(["serve", "--port", self._port], self._folder, variables, os.devnull, os.devnull)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Experimenter:
    """Starts, promotes and stops one experiment after another."""

    def __init__(self, client, url):
        self._client, self._url = client, f"{url}/v1/experiments"
        self.changes, self._in_doubt = 0, False

    def change(self):
        try:
            listed = self._client.get(self._url).raise_for_status().json()["experiments"]
            self.check([event["state"] for each in reversed(listed) for event in each["events"]])
            self._in_doubt = True
            if action := (None, "promote", "stop")[self.changes % 3]:
                self._client.post(f"{self._url}/{action}?agent=trial&force=true").raise_for_status()
            else:
                self._client.post(self._url, json={"agent": "trial", "pins": ["a"]}).raise_for_status()
            self.changes, self._in_doubt = self.changes + 1, False
        except httpx2.TransportError:
            time.sleep(0.1)

    def check(self, states):
        assert len(states) - self.changes in (0, self._in_doubt), "a change was lost, or made twice"
        assert states == [STATES[number % 3] for number in range(len(states))]
        self.changes, self._in_doubt = len(states), False


def kill_while_serving(folder, rounds):
    """An acknowledged batch is never sent again, so one that was lost stays lost. Counts records and changes."""
    batches, acknowledged, chance = itertools.count(0, BATCH), [], random.Random(1)

    def send():
        first = next(batches)
        receipt = post_until_stored(client, f"{server.url}/v1/exchanges", lines(range(first, first + BATCH)))
        assert (receipt["accepted"], receipt["duplicates"]) in ((BATCH, 0), (0, BATCH)), "half a batch was stored"
        acknowledged.extend(range(first, first + BATCH))
        time.sleep(0.02)

    def wait_for_progress():
        """More than can be under way, so that the killed server's last answers cannot pass for progress."""
        records, changes = len(acknowledged), experimenter.changes
        wait_for(lambda: len(acknowledged) > records + SENDERS * BATCH and experimenter.changes > changes + 1)

    with httpx2.Client(timeout=300, trust_env=False) as client, RestartingServer(folder) as server:
        experimenter = Experimenter(client, server.url)
        with Repeating(experimenter.change, *[send] * SENDERS):
            for _ in range(rounds):
                wait_for_progress()
                time.sleep(chance.uniform(0, 0.2))
                server.kill()
                server.start()

    with Store(server.db) as store:
        kept = Ledger(store.documents).of()[::-1]
    experimenter.check([event.state for each in kept for event in each.events])
    stored = [key for (key,) in _query(server.db, "SELECT id FROM records")]
    assert sorted(stored) == sorted(id_hash(response_id(n)) for n in acknowledged)
    return len(acknowledged), experimenter.changes


def kill_while_migrating(folder, rounds, rows=100_000):
    """Counts the kills that came before the migration's commit."""
    original, chance, early = folder / "first-format.duckdb", random.Random(1), 0
    make_first_format(original)
    copies = f"SELECT * EXCLUDE (range) REPLACE (range AS id, range % 977 AS uncached) FROM records, range({rows})"
    _query(original, f"INSERT INTO records {copies}")
    expected = _query(original, _FINGERPRINT)
    seconds = None
    for number in range(rounds + 1):  # the first is only timed
        path = shutil.copy(original, folder / f"{number}.duckdb")
        context = multiprocessing.get_context("forkserver")
        progress, report = context.Pipe(duplex=False)
        process = context.Process(target=_migrate, args=(path, report))
        process.start()
        report.close()
        began = progress.recv()
        if seconds is None:
            seconds = progress.recv() - began
        else:
            time.sleep(chance.uniform(0, seconds))
        process.kill()
        process.join()
        early += _query(path, "FROM alembic_version") == [("0001",)]
        with Store(path) as store:
            assert store.documents.get("report", "week").body == b"kept"
        assert _query(path, _FINGERPRINT) == expected
        path.unlink()
    return early


def _migrate(path, report):
    import_module("toolpin_migrations.upgrading")  # or most kills would come while it loads
    report.send(time.monotonic())
    Store(path, serving=True).close()
    with suppress(OSError):
        report.send(time.monotonic())


def _query(path, sql):
    with duckdb.connect(path) as connection:
        return connection.execute(sql).fetchall()
