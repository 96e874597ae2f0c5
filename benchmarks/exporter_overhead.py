"""What each exporter adds to an SDK's calls, on generated conversations and on ones ten times as large.

    python -m benchmarks.exporter_overhead [--language python|node] [--watch client|process] [--api API] [--seconds 4]

Two processes make the same calls in turns, and only one is instrumented. Its CPU time includes every thread, garbage
collection and sending. A conversation has 58 tools and grows from 60 to 130 KB over 20 calls. The provider and the
collector are a stub in a third process that answers at once, so the baseline is the SDK. Node needs `make programs`.
`--watch nothing` instruments neither process, and so shows the noise. Added memory is the difference in peak resident
size for Python, and in what a full garbage collection leaves for Node.
"""

import argparse
import multiprocessing
import time
from contextlib import closing
from itertools import count, product
from statistics import fmean, median
from typing import NamedTuple

from benchmarks.exporter_agents import NodeAgent, PythonAgent
from benchmarks.exporter_traffic import APIS, CALLS, stub, traffic

AGENTS = {"python": PythonAgent, "node": NodeAgent}
WALL_TARGET, CPU_TARGET, GROWTH_TARGET = 0.02, 0.05, 12
LARGE = 10
ROUNDS = 4
CALLS_IN_A_TURN = 4
# As a share of the measured time. Node's compiler goes on working for thousands of calls.
WARM_UP = {"python": 0.05, "node": 1.0}


class Round(NamedTuple):
    """Seconds, for one call."""

    calls: int
    sdk_wall: float
    added_wall: float
    sdk_cpu: float
    added_cpu: float


def run_round(agents, seconds):
    """Whole conversations, for about this long. `agents` are the plain one, then the instrumented one."""
    deadline, walls = time.monotonic() + seconds, ([], [])
    before = [agent.ask("cpu") for agent in agents]
    for turn in count():
        for side in (0, 1) if turn % 2 else (1, 0):
            walls[side].extend(agents[side].ask("call", CALLS_IN_A_TURN))
        calls = len(walls[0])
        if calls % CALLS == 0 and time.monotonic() > deadline:
            break
    plain, watched = ((agent.ask("cpu") - start) / calls for agent, start in zip(agents, before, strict=True))
    added_wall = median(slower - faster for faster, slower in zip(*walls, strict=True))
    return Round(calls, median(walls[0]), added_wall, plain, watched - plain)


def report(label, rounds):
    """Prints a row, and returns the added CPU seconds of a call and whether the targets are met."""
    calls, *columns = zip(*rounds, strict=True)
    sdk_wall, added_wall, sdk_cpu, added_cpu = (fmean(column, calls) for column in columns)
    shares = sorted(each.added_cpu / each.sdk_cpu for each in rounds)
    met = added_wall / sdk_wall <= WALL_TARGET and added_cpu / sdk_cpu <= CPU_TARGET
    print(
        f"{label:44}{sum(calls):6}{sdk_wall * 1000:8.2f}{added_wall / sdk_wall:+8.1%}{sdk_cpu * 1000:9.2f}"
        f"{added_cpu * 1000:+8.2f}{added_cpu / sdk_cpu:+8.1%} ({shares[0]:+.1%} to {shares[-1]:+.1%})"
        f"{'' if met else '  over'}",
        flush=True,
    )
    return added_cpu, met


class Comparison(NamedTuple):
    """What is added on one API, over plain and streamed calls."""

    added_ms: float  # of CPU, for one call
    added_mb: float
    met: bool


def compare(language, watch, apis, scale, url, seconds):
    comparisons = []
    with closing(AGENTS[language](None, url)) as plain, closing(AGENTS[language](watch, url)) as watched:
        agents = (plain, watched)
        for api in apis:
            rows = []
            for kind in ("plain", "streamed"):
                for agent in agents:
                    agent.ask("begin", api, kind == "streamed", f"{url}/{scale}/{kind}", traffic(api, scale))
                run_round(agents, seconds * WARM_UP[language])
                rounds = [run_round(agents, seconds / ROUNDS) for _ in range(ROUNDS)]
                rows.append(report(f"{language}, {watch}, {api}, {kind}, {scale}x", rounds))
            added_cpu, met = zip(*rows, strict=True)
            added_bytes = watched.ask("memory") - plain.ask("memory")
            comparisons.append(Comparison(fmean(added_cpu) * 1000, added_bytes / 1e6, all(met)))
        counts = watched.ask("counts")
    if watch != "nothing" and not 0 < counts["sent"] == counts["recorded"]:
        raise SystemExit(f"Not every exchange was sent: {counts}")
    return comparisons


def report_growth(language, usual, large):
    """Prints how much more is added at the large size, and returns whether the target is met."""
    figures = {"CPU ms a call": (usual.added_ms, large.added_ms), "MB": (usual.added_mb, large.added_mb)}
    for unit, (before, after) in figures.items():
        growth = f"{after / before:.1f} times" if min(before, after) > 0 else "within the noise"
        print(f"{language}, added {unit}: {before:.2f} at 1x and {after:.2f} at {LARGE}x, {growth}")
    return all(after <= GROWTH_TARGET * before for before, after in figures.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--language", choices=list(AGENTS), action="append")
    parser.add_argument("--watch", choices=["client", "process", "nothing"], action="append")
    parser.add_argument("--api", choices=APIS, action="append", help="by default all for a client, else the first")
    parser.add_argument("--seconds", type=float, default=4, help="how long each row is measured")
    parser.add_argument("--no-large", action="store_true", help="leave out the ten times larger conversations")
    options = parser.parse_args()
    languages = options.language or AGENTS
    if "node" in languages:
        NodeAgent.build()
    server = stub(scales=(1, LARGE))
    multiprocessing.Process(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    print(f"{'':44}{'calls':>6}{'SDK ms':>8}{'added':>8}{'CPU ms':>9}{'added':>8}   share (range of {ROUNDS} rounds)")
    met = True
    for language, watch in product(languages, options.watch or ("client", "process")):
        apis = options.api or (APIS if watch == "client" else APIS[:1])
        usual = compare(language, watch, apis, 1, url, options.seconds)
        met &= all(each.met for each in usual)
        if watch == "client" and not options.no_large:
            [large] = compare(language, watch, apis[:1], LARGE, url, options.seconds)
            met &= large.met & report_growth(language, usual[0], large)
    print(f"Targets: {WALL_TARGET:.0%} of a call's time, {CPU_TARGET:.0%} of CPU, and growth of {GROWTH_TARGET} times")
    return int(not met)


if __name__ == "__main__":
    raise SystemExit(main())
