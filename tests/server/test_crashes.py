import itertools
import os
import random
import socket
import time

import httpx2

from tests.support.forking import Forked
from tests.support.load import Repeating, lines, post_until_stored, response_id
from tests.support.server import wait_for
from toolpin_collector.rows import id_hash
from toolpin_collector.store import Store

ROUNDS = 20
BATCH = 40


class RestartingServer:
    """A server on a fixed port whose start is not waited for, so that senders meet every stage of it."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._folder, self.db, self.url = folder, folder / "toolpin.duckdb", f"http://127.0.0.1:{self._port}"

    def start(self):
        self.process = Forked(["serve", "--port", self._port], self._folder, dict(os.environ), os.devnull, os.devnull)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


def test_twenty_kills_under_load_lose_nothing_and_repeat_nothing(tmp_path):
    """An acknowledged batch is never sent again, so one that was lost stays lost."""
    batches, acknowledged, chance = itertools.count(0, BATCH), [], random.Random(1)

    def send():
        first = next(batches)
        receipt = post_until_stored(client, f"{server.url}/v1/exchanges", lines(range(first, first + BATCH)))
        assert (receipt["accepted"], receipt["duplicates"]) in ((BATCH, 0), (0, BATCH)), "half a batch was stored"
        acknowledged.extend(range(first, first + BATCH))

    def wait_for_progress():
        """More batches than there are senders, so that the killed server's last answers cannot pass for progress."""
        earlier = len(acknowledged)
        wait_for(lambda: len(acknowledged) > earlier + 4 * BATCH)

    with httpx2.Client(timeout=120) as client, RestartingServer(tmp_path) as server, Repeating(*[send] * 4):
        for _ in range(ROUNDS):
            wait_for_progress()
            time.sleep(chance.uniform(0, 0.2))
            server.kill()
            server.start()

    with Store(server.db) as store:
        stored = [key for traffic in store.reader.traffic() for key in traffic.rows["id"].to_pylist()]
    assert sorted(stored) == sorted(id_hash(response_id(n)) for n in acknowledged)
    print(f"{ROUNDS} kills, {len(acknowledged):,} records acknowledged and stored once")
