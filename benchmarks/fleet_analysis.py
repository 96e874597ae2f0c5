"""Time and peak memory of `toolpin recommend` on a generated fleet.

python benchmarks/fleet_analysis.py                                  1M requests, 50 agents, 200 tools each
python benchmarks/fleet_analysis.py --requests 10000000 --against OLDER_CHECKOUT
python benchmarks/fleet_analysis.py --requests 10000000 --agents 1
python benchmarks/fleet_analysis.py --requests 20000 --agents 1 --tools 10000
python benchmarks/fleet_analysis.py --small-agents                   1,000 agents of 2 sessions, against 10 of 200
python benchmarks/fleet_analysis.py --sessions 25 --agents 200 --against OLDER_CHECKOUT

These shapes must not take more memory as they grow:

python benchmarks/fleet_analysis.py --requests 2000000 --agents 1 --one-session
python benchmarks/fleet_analysis.py --requests 2000000 --agents 100 --pooled
python benchmarks/fleet_analysis.py --requests 2000000 --agents 1 --spark
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice, product
from pathlib import Path
from random import Random

import duckdb

from tests.support.load import memory_samples

ROOT = Path(__file__).absolute().parent.parent
PACKAGES = ("", "analysis", "collector", "dashboards", "migrations", "exporter")
SIMULATED_REQUESTS = 20_000  # for each kind of agent; a larger fleet repeats them under new ids
AMPLE_REQUESTS_A_SESSION, REQUESTS_A_CODING_SESSION = 12, 10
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


def store_kinds(path, kinds, tools, requests):
    """Through the real reader."""
    from toolpin_collector.readers.exchange import read_entries
    from toolpin_collector.readers.options import ReadOptions
    from toolpin_collector.store import Store

    with Store(path) as store:
        for kind in range(kinds):
            for batch in read_entries(simulated(kind, tools, requests), ReadOptions()):
                store.writer.write(batch)


def replace_records(path, query):
    """Not through Store, whose insides differ in an older checkout."""
    with duckdb.connect(path, config={"memory_limit": "8GB"}) as connection:
        connection.execute(f"CREATE TABLE new AS {query}; DROP TABLE records; ALTER TABLE new RENAME TO records")


def build(path, requests, agents, tools, **columns):
    """Each kind's traffic is multiplied under new ids, and interleaved by time."""
    kinds, each = min(agents, len(KINDS)), min(requests // agents, SIMULATED_REQUESTS)
    store_kinds(path, kinds, tools, each)
    multiply(path, requests // (kinds * each), agent=f"agent || '-' || copy % {agents // kinds}", **columns)


def multiply(path, times, **columns):
    """`columns` holds SQL for other values in each `copy` of a row."""
    fresh = {
        name: f"xor({name}, CAST(hash(copy) >> 1 AS BIGINT))" for name in ("id", "request_id", "session", "digest")
    }
    changed = ", ".join(f"{sql} AS {name}" for name, sql in (fresh | {"start": "start - copy"} | columns).items())
    replace_records(path, "FROM records ORDER BY start")
    copies = f"SELECT *, unnest(range({times})) AS copy FROM records"
    replace_records(path, f"SELECT * EXCLUDE (copy) REPLACE ({changed}) FROM ({copies})")


def build_one_session(path, requests, agents, tools):
    """All requests of an agent carry the same session id."""
    build(path, requests, agents, tools, session="CAST(1 AS BIGINT)")


def build_pooled(path, requests, agents, _):
    """Each agent is a coding client's project. They have a server in common, so they are also judged as one."""
    from tests.support.coding_sessions import DEFERRED, claude_session, fill, listings
    from toolpin_collector.store import Store

    tools = [name for name in DEFERRED if "my-git" in name]
    logs = [
        claude_session(n, [f"?{tool}", *[tool] * (REQUESTS_A_CODING_SESSION - 2)], f"/home/dev/project-{project}")
        for n, (project, tool) in enumerate(product(range(agents), tools))
    ]
    with Store(path) as store, tempfile.TemporaryDirectory() as folder:
        fill(store, Path(folder), logs, listings())
    multiply(path, requests // (len(logs) * REQUESTS_A_CODING_SESSION))


def build_by_sessions(path, sessions, agents, tools):
    """Each agent keeps `sessions` of its own, out of more."""
    build(path, agents * sessions * AMPLE_REQUESTS_A_SESSION, agents, tools)
    numbered = "SELECT *, dense_rank() OVER (PARTITION BY agent ORDER BY session) AS n FROM records"
    replace_records(path, f"SELECT * EXCLUDE (n) FROM ({numbered}) WHERE n <= {sessions} ORDER BY start")


def build_small(path, other_path, tools):
    """The same 2,000 sessions as 10 agents at `path`, and as 1,000 at `other_path`."""
    numbered = "SELECT *, dense_rank() OVER (PARTITION BY agent ORDER BY session) - 1 AS n FROM records"
    regrouped = "SELECT * EXCLUDE (n) REPLACE (agent || '-' || n // {} AS agent) FROM ({}) WHERE n < 400 ORDER BY start"
    store_kinds(path, len(KINDS), tools, 4000)
    replace_records(path, regrouped.format(200, numbered))
    shutil.copy(path, other_path)
    replace_records(other_path, regrouped.format(2, numbered))


def migrate(path):
    from toolpin_collector.store import Store

    Store(path).close()


def export(path, folder):
    from toolpin_collector.store import Store
    from toolpin_collector.store.parquet import write_export

    folder.mkdir()
    with Store(path) as store:
        write_export(store.database, {}, folder)


def environment(checkout):
    return os.environ | {"PYTHONPATH": os.pathsep.join(str(checkout / package) for package in PACKAGES)}


def call(checkout, function, *arguments):
    """In a process of its own, so that its memory is not inherited by the one that is measured."""
    code = f"from pathlib import PosixPath; import runpy; runpy.run_path({__file__!r})[{function!r}](*{arguments!r})"
    subprocess.run([sys.executable, "-P", "-c", code], env=environment(checkout), check=True, stdout=subprocess.DEVNULL)


def measure(path, checkout, spark=False):
    """The first analysis of a copy of the store, or with `spark` that of its export."""
    with tempfile.TemporaryDirectory() as temporary:
        options = ["--db", shutil.copy(path, temporary)]
        if spark:
            call(checkout, "export", Path(options[1]), folder := Path(temporary, "export"))
            options = ["--parquet", folder, "--spark", "local[1]"]
        return run(checkout, options)


def run(checkout, options):
    """Seconds on the clock and of CPU. Memory is the highest sum over the command and its worker processes."""
    command = [sys.executable, "-P", "-m", "toolpin", "recommend", "--json", "--since", "2020-01-01", *options]
    began, before = time.perf_counter(), os.times()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, env=environment(checkout))
        with memory_samples(process.pid) as memory:
            process.wait()
            seconds, after = time.perf_counter() - began, os.times()
        output.seek(0)
        result = json.load(output)
    if failures := [note for note in result["notes"] if "could not be analysed" in note]:
        sys.exit(f"{checkout}: {failures[0]} An older checkout needs its own dependencies installed.")
    agents = result["agents"]
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(
        f"{checkout.name}: {sum(agent['requests'] for agent in agents):,} generated requests, "
        f"{sum(agent['sessions'] for agent in agents):,} sessions, {len(agents):,} agents, "
        f"{max(len(agent['tools']) for agent in agents):,} tools each: {seconds:.1f} s, {cpu:.1f} s of CPU, "
        f"peak memory {max(memory) / 1000:.2f} GB",
        flush=True,
    )
    return seconds, cpu


def compare(ours, theirs):
    print(f"Ratio: {ours[0] / theirs[0]:.2f} on the clock, {ours[1] / theirs[1]:.2f} in CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--sessions", type=int, help="for each agent, in place of --requests")
    parser.add_argument("--tools", type=int, default=200)
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--small-agents", action="store_true")
    shape.add_argument("--one-session", action="store_true", help=build_one_session.__doc__)
    shape.add_argument("--pooled", action="store_true", help=build_pooled.__doc__)
    parser.add_argument(
        "--spark", action="store_true", help="analyse an export on a local Spark, whose CPU is not counted"
    )
    parser.add_argument("--against", type=Path, help="a checkout of an older toolpin, to run on the same store")
    parser.add_argument("--keep", type=Path, help="keep the generated stores in this folder, or use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(exist_ok=True)
        ours, theirs = folder / "fleet.duckdb", folder / "baseline.duckdb"
        shapes = {"by_sessions": options.sessions, "one_session": options.one_session, "pooled": options.pooled}
        builder = next((f"build_{shape}" for shape, chosen in shapes.items() if chosen), "build")
        size = (options.sessions or options.requests, options.agents, options.tools)
        if ours.exists():
            pass
        elif options.small_agents:
            call(ROOT, "build_small", theirs, ours, options.tools)
        elif options.against:
            call(options.against, builder, theirs, *size)
            call(ROOT, "migrate", shutil.copy(theirs, ours))
        else:
            call(ROOT, builder, ours, *size)
        measured = measure(ours, ROOT, options.spark)
        if options.small_agents or options.against:
            compare(measured, measure(theirs, options.against or ROOT))


if __name__ == "__main__":
    main()
