import itertools
import random
import time

import httpx2

from tests.support.load import Repeating, lines, post_until_stored, response_id
from tests.support.server import Server, wait_for
from toolpin_collector.rows import id_hash
from toolpin_collector.store import Store

ROUNDS = 20
BATCH = 40


def test_twenty_kills_under_load_lose_nothing_and_repeat_nothing(tmp_path):
    """An acknowledged batch is never sent again, so one that was lost stays lost."""
    batches, acknowledged, chance = itertools.count(0, BATCH), [], random.Random(1)

    def send():
        first = next(batches)
        receipt = post_until_stored(client, f"{server.url}/v1/exchanges", lines(range(first, first + BATCH)))
        assert (receipt["accepted"], receipt["duplicates"]) in ((BATCH, 0), (0, BATCH)), "half a batch was stored"
        acknowledged.extend(range(first, first + BATCH))

    def wait_for_progress():
        earlier = len(acknowledged)
        wait_for(lambda: len(acknowledged) > earlier)

    with httpx2.Client(timeout=120) as client, Server(tmp_path) as server, Repeating(send, send, send, send):
        for _ in range(ROUNDS):
            wait_for_progress()
            time.sleep(chance.uniform(0, 0.2))
            server.kill()
            server.start()

    with Store(server.db) as store:
        stored = [key for traffic in store.reader.traffic() for key in traffic.rows["id"].to_pylist()]
    assert sorted(stored) == sorted(id_hash(response_id(n)) for n in acknowledged)
    print(f"{ROUNDS} kills, {len(acknowledged):,} records acknowledged and stored once")
