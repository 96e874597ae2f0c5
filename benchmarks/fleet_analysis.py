"""Time and peak memory of `toolpin recommend` on a generated fleet.

python benchmarks/fleet_analysis.py                                  1M requests, 50 agents, 200 tools each
python benchmarks/fleet_analysis.py --requests 10000000
python benchmarks/fleet_analysis.py --requests 20000 --agents 1 --tools 10000
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from random import Random

from tests.support.load import memory_samples

SIMULATED_REQUESTS = 20_000  # for each kind of agent; a larger fleet repeats them under new ids
# Pins (None loads everything), whether search is client-side, and whether responses are streamed.
KINDS = [(0, False, False), (None, False, False), (4, True, False), (3, False, True), (None, False, True)]


def simulated(kind, tool_count, requests):
    from toolpin.demo import servers
    from toolpin.demo.simulator import simulate
    from toolpin.demo.toolset import with_search
    from toolpin.demo.workload import Task, Use, Workload, draw_sessions

    pins, client_side, streamed = KINDS[kind]
    real = servers.catalog(*servers.SERVERS)
    tools = [
        {**tool, "name": f"{tool['name']}_{index // len(real)}"}
        for index, tool in enumerate(islice(cycle(real), tool_count))
    ]
    rng, names = Random(kind), [tool["name"] for tool in tools]
    popular = rng.sample(names, 60)
    weights = [1 / rank for rank in range(1, 61)]
    tasks = [Task(1, [Use(name, 0.8, 1.4) for name in set(rng.choices(popular, weights, k=6))]) for _ in range(40)]
    workload = Workload(f"kind-{kind}", tasks, strays=dict.fromkeys(rng.sample(names, 100), 0.002), streamed=streamed)
    end = datetime.now(UTC)
    sessions = draw_sessions(workload, end - timedelta(days=27), end, requests // 4, seed=kind)
    offered = tools if pins is None else with_search(tools, popular[:pins], client_side=client_side)
    exchanges = simulate(workload, sessions[:: max(1, len(sessions) * 5 // requests)], offered).exchanges
    return exchanges[-requests:]


def build(path, requests, agents, tools):
    """Stores each kind's traffic through the real reader, then multiplies it, interleaved by time."""
    from sqlalchemy import text

    from toolpin.pipeline import write_batches
    from toolpin_collector.readers.exchange import read_entries
    from toolpin_collector.readers.options import ReadOptions
    from toolpin_collector.store import Store

    kinds, each = min(agents, len(KINDS)), min(requests // agents, SIMULATED_REQUESTS)
    with Store(path, memory_limit="8GB") as store:
        for kind in range(kinds):
            write_batches(store.writer.write, read_entries(simulated(kind, tools, each), ReadOptions()))
        fresh = ", ".join(f"xor({name}, salt) AS {name}" for name in ("id", "session", "digest"))
        with store.engine.begin() as connection:
            for statement in (
                f"""CREATE TABLE multiplied AS SELECT * EXCLUDE (copy, salt) REPLACE (
                        {fresh}, start - copy AS start, agent || '-' || copy % {agents // kinds} AS agent)
                    FROM records, (SELECT range AS copy, CAST(hash(range) >> 1 AS BIGINT) AS salt
                                   FROM range({requests // (kinds * each)}))
                    ORDER BY start""",
                "DROP TABLE records",
                "ALTER TABLE multiplied RENAME TO records",
            ):
                connection.execute(text(statement))


def measure(path):
    """Memory is the highest sum over the command and its worker processes, sampled ten times a second."""
    command = [sys.executable, "-m", "toolpin", "recommend", "--json", "--db", path, "--since", "2020-01-01"]
    began = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output)
        with memory_samples(process.pid) as memory:
            process.wait()
            seconds = time.perf_counter() - began
        output.seek(0)
        agents = json.load(output)["agents"]
    print(
        f"{sum(agent['requests'] for agent in agents):,} generated requests, {len(agents)} agents, "
        f"{max(len(agent['tools']) for agent in agents):,} tools each: {seconds:.1f} s, "
        f"peak memory {max(memory) / 1000:.2f} GB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--tools", type=int, default=200)
    parser.add_argument("--db", type=Path, help="keep the generated store here, or use it again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = options.db or Path(folder, "fleet.duckdb")
        if not path.exists():
            # In a process of its own, so that its memory is not inherited by the one that is measured.
            builder = get_context("spawn").Process(
                target=build, args=(path, options.requests, options.agents, options.tools)
            )
            builder.start()
            builder.join()
        measure(path)


if __name__ == "__main__":
    main()
