"""Ingest rate, size on disk and memory of a real `toolpin serve`, on generated traffic.

    python benchmarks/ingest.py [--raw 10000] [--requests 1000000]

The clock stops at the last acknowledgement, which follows the commit. The store is then counted. Exporter records go
to a server that only collects, and then to one that also analyses them as they arrive.
"""

import argparse
import gzip
import http.client
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.support.load import exporter_line, lines, memory_samples, raw_line
from tests.support.server import FreshServer
from tests.support.stored import count_rows
from toolpin_collector.store import Store

RAW_BATCH = 20
EXPORTER_BATCH = 500
SENDERS = 8
ROUNDS = 5


def send_all(server, bodies):
    """Seconds on the clock, and seconds of the server's CPU. The plain client leaves the cores to the server."""

    def send(share):
        connection = http.client.HTTPConnection("127.0.0.1", server.settings["port"], timeout=300)
        for body in share:
            connection.request("POST", "/v1/exchanges", body)
            response = connection.getresponse()
            receipt = json.load(response)
            assert response.status == 200 and not receipt["rejected"] and not receipt["duplicates"], receipt

    process = psutil.Process(server.process.pid)
    began, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(send, [bodies[sender::SENDERS] for sender in range(SENDERS)]))
    return time.perf_counter() - began, sum(process.cpu_times()[:2]) - cpu


def warm_up(server):
    """The server's own start-up is not timed. The analyses that it starts as the traffic grows are."""
    numbers = range(10**9, 10**9 + 80)
    server.post("/v1/exchanges", content=lines(numbers, lambda n: exporter_line(n, with_tools=True)))
    server.post("/v1/analyses").raise_for_status()
    return len(numbers)


def check_stored(server, expected):
    with Store(server.db) as store:
        assert count_rows(store) == expected


def batches(numbers, size):
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def raw_exchanges(folder, count):
    """Parsing and sending take turns, so that both meet the same machine."""
    parsing = sending = cpu = 0
    with FreshServer(folder) as server, memory_samples(server.process.pid) as memory:
        earlier = warm_up(server)
        for numbers in batches(range(count), max(count // ROUNDS, 1)):
            exchanges = [raw_line(n) for n in numbers]
            began = time.perf_counter()
            for exchange in exchanges:
                json.loads(exchange)
            parsing += time.perf_counter() - began
            seconds, busy = send_all(server, [b"\n".join(batch) for batch in batches(exchanges, RAW_BATCH)])
            sending, cpu = sending + seconds, cpu + busy
    check_stored(server, earlier + count)
    print(f"{count:,} raw exchanges of {len(raw_line(1)) / 1000:.0f} KB, {RAW_BATCH} a POST, {SENDERS} senders")
    print(f"  json.loads alone     {count / parsing:8,.0f} a second")
    print(f"  committed            {count / sending:8,.0f} a second ({cpu / count * 1e6:.0f} µs of CPU each)")
    print(f"  ratio                {parsing / sending:8.2f} (target: at least 0.5, aiming for 1.5)")
    print(f"  peak memory          {max(memory):8,.0f} MB (target: under 600)")


def exporter_records(folder, count):
    bodies = [gzip.compress(lines(batch), 1) for batch in batches(range(count), EXPORTER_BATCH)]
    for collect_only, doing in ((True, "collecting only"), (False, "collecting and analysing")):
        with (
            FreshServer(f"{folder}/{doing}", collect_only=collect_only) as server,
            memory_samples(server.process.pid) as memory,
        ):
            earlier = warm_up(server)
            seconds, cpu = send_all(server, bodies)
            if not collect_only:
                agents = server.post("/v1/analyses", timeout=3600).json()["agents"]
                assert sum(agent["requests"] for agent in agents) == earlier + count
        check_stored(server, earlier + count)
        print(f"{count:,} exporter records, {EXPORTER_BATCH} a gzip POST, {SENDERS} senders, {doing}")
        print(f"  committed            {count / seconds:8,.0f} a second (target: at least 5,000)")
        print(f"  CPU                  {cpu / count * 1e6:8,.0f} µs a record")
        print(f"  on disk              {server.db.stat().st_size / count:8,.0f} bytes a request (target: at most 300)")
        print(f"  peak memory          {max(memory):8,.0f} MB (target: under 600)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--raw", type=int, default=10_000, help="raw exchanges to send; 0 skips them")
    parser.add_argument("--requests", type=int, default=1_000_000, help="exporter records to send; 0 skips them")
    arguments = parser.parse_args()
    for measure, count in ((raw_exchanges, arguments.raw), (exporter_records, arguments.requests)):
        if count:
            with tempfile.TemporaryDirectory() as folder:
                measure(folder, count)


if __name__ == "__main__":
    main()
