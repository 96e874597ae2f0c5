"""Ingest, scrapes and analyses at once against a real `toolpin serve`, on generated traffic.

    python benchmarks/soak.py [--seconds 600] [--rate 500]

Batches are due at fixed times, and each is timed from when it was due, so a stall cannot hide the batches behind it.
Exits with 1 if a record is lost, the p99 of ingest is 1 s or more, or memory is not flat. Flat means that the median
over the last third of the run is within 15% of that over the middle third.
"""

import argparse
import gzip
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tests.support.load import Repeating, exporter_line, lines, memory_samples, post_until_stored
from tests.support.server import FreshServer

BATCH = 50
SCRAPE_PAUSE = 1
ANALYSIS_PAUSE = 10
FLAT = 1.15


def timed(server, method, route, durations, pause):
    def call():
        began = time.monotonic()
        server.request(method, route, timeout=600).raise_for_status()
        durations.append(time.monotonic() - began)
        time.sleep(pause)

    return call


def send_at_rate(server, count, rate):
    """The seconds from when each batch was due to its acknowledgement."""

    def send(body, due):
        post_until_stored(server.client, f"{server.url}/v1/exchanges", body)
        return time.monotonic() - due

    began, sent = time.monotonic(), []
    with ThreadPoolExecutor(32) as pool:
        for first in range(0, count, BATCH):
            body, due = gzip.compress(lines(range(first, first + BATCH)), 1), began + (first + BATCH) / rate
            time.sleep(max(due - time.monotonic(), 0))
            sent.append(pool.submit(send, body, due))
    return [future.result() for future in sent]


def soak(server, seconds, rate):
    count = seconds * rate // BATCH * BATCH
    scrapes, analyses = [], []
    server.post("/v1/exchanges", content=exporter_line(0, with_tools=True)).raise_for_status()
    server.post("/v1/analyses").raise_for_status()
    scrape = timed(server, "GET", "/metrics", scrapes, SCRAPE_PAUSE)
    analyze = timed(server, "POST", "/v1/analyses", analyses, ANALYSIS_PAUSE)
    with memory_samples(server.process.pid) as memory, Repeating(scrape, analyze):
        waits = send_at_rate(server, count, rate)
    stored = sum(agent["requests"] for agent in server.post("/v1/analyses", timeout=600).json()["agents"])

    thirds = [np.median(part) for part in np.array_split(memory, 3)]
    median, p99 = np.percentile(waits, [50, 99])
    print(f"{seconds} s at {rate:,} records a second, {BATCH} a POST")
    print(f"  records    {count:,} sent, {stored:,} in the last analysis")
    print(f"  ingest     median {median:.3f} s, p99 {p99:.3f} s, slowest {max(waits):.3f} s")
    print(f"  scrapes    {len(scrapes)}, slowest {max(scrapes):.3f} s")
    print(f"  analyses   {len(analyses)}, slowest {max(analyses):.1f} s")
    print(
        f"  memory     medians by third {', '.join(f'{third:.0f}' for third in thirds)} MB, peak {max(memory):.0f} MB"
    )
    return {"nothing lost": stored == count, "p99 under 1 s": p99 < 1, "flat memory": thirds[2] <= FLAT * thirds[1]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--rate", type=int, default=500, help="records a second")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, FreshServer(folder) as server:
        checks = soak(server, arguments.seconds, arguments.rate) | {"no error logged": "ERROR" not in server.log}
    for check, held in checks.items():
        print(f"  {'holds' if held else 'FAILS'}      {check}")
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
