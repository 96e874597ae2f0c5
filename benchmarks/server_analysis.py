"""A real server's analysis after 1% of its generated agents got traffic, and its scrapes while analyses queue.

python -m benchmarks.server_analysis [--agents 1000] [--advised 100]
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import islice

import httpx2
import numpy as np
import psutil

from benchmarks.scrape import traffic
from tests.support.server import FreshServer

MOST_SHARE, MOST_SCRAPE_SECONDS = 0.1, 0.5
EQUAL_REQUESTS = 60


def send(server, logs):
    """A few agents to a body, since each commit takes a while."""
    while body := "".join(islice(logs, 10)):
        server.post("/v1/exchanges", content=body).raise_for_status()


def analyse(server):
    """The server's CPU seconds for one analysis, its storing, metrics and JSON included, and the agents in it."""
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    response = server.post("/v1/analyses", timeout=None).raise_for_status()
    return sum(process.cpu_times()[:2]) - before, response.json()


def scrape_times(server):
    """During a full analysis, with more requests waiting for it than the server has threads."""

    def ask():
        with httpx2.stream("POST", f"{server.url}/v1/analyses", timeout=None, trust_env=False) as response:
            response.raise_for_status()

    times = []
    with ThreadPoolExecutor(EQUAL_REQUESTS + 1) as pool:
        full = pool.submit(analyse, server)
        waiting = [pool.submit(ask) for _ in range(EQUAL_REQUESTS)]
        while not full.done():
            start = time.perf_counter()
            server.get("/metrics").raise_for_status()
            times.append(time.perf_counter() - start)
            time.sleep(0.5)
    for each in waiting:
        each.result()
    return times, full.result()[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--advised", type=int, default=100, help="agents with enough sessions for a verdict")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # With collect_only, it analyses only when it is asked to.
        server = FreshServer(folder, max_agents=options.agents, collect_only=True)
        with server:
            send(server, traffic(options.advised, timedelta(days=3), sessions=21, seed=0))
            small = options.agents - options.advised
            send(server, traffic(small, timedelta(days=3), sessions=2, seed=0, first=options.advised))
            full, first = analyse(server)
            changed = range(0, options.agents, 100)
            for index in changed:
                send(server, traffic(1, timedelta(minutes=2), sessions=1, seed=options.agents, first=index))
            again, kept = analyse(server)
        requests = sum(agent["requests"] for agent in first["agents"])
        print(f"{len(first['agents']):,} generated agents, {requests:,} requests: a full run takes {full:.1f} CPU s")
        print(
            f"After {len(changed)} of them got traffic: {again:.2f} CPU s, or {again / full:.1%} of a full run",
            flush=True,
        )
        with FreshServer(folder, **server.settings) as restarted:
            times, afresh = scrape_times(restarted)
    p99 = np.quantile(times, 0.99)
    print(f"{len(times)} scrapes during a full run: median {np.median(times):.3f} s, p99 {p99:.3f} s")
    if first["since"] != afresh["since"]:
        sys.exit("The window moved on the hour, which makes a full run: run this again.")
    assert kept["agents"] == afresh["agents"] != first["agents"], "the result differs from a full run's"
    print("The result equals a full run's.")
    sys.exit("A target was missed." if again > MOST_SHARE * full or p99 > MOST_SCRAPE_SECONDS else 0)


if __name__ == "__main__":
    main()
