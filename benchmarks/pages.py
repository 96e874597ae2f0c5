"""How long each page takes on a real server that holds a million generated requests.

python -m benchmarks.pages [--keep FOLDER] [--requests 1000000] [--agents 50]

With --keep, the store is generated once and used again while its traffic is inside the window.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.fleet_analysis import ROOT, call
from tests.support.server import FreshServer, wait_for

ROUNDS = 9
MOST_SECONDS = 0.5
TOOLS = 200
SECTIONS = ("", "findings", "tools", "changes", "experiments", "what-if")


def timed(server, title, route, queries):
    """Each query comes once, so that no view is helped by its own earlier answer. A lone one is repeated."""
    process, seconds, cpu = psutil.Process(server.process.pid), [], []
    for query in queries[:: max(len(queries) // ROUNDS, 1)][:ROUNDS] if queries[1:] else queries * ROUNDS:
        began, used = time.perf_counter(), sum(process.cpu_times()[:2])
        page = server.get(route, params=query, follow_redirects=True).raise_for_status()
        seconds.append(time.perf_counter() - began)
        cpu.append(sum(process.cpu_times()[:2]) - used)
    median = statistics.median(seconds)
    print(
        f"{title:<28} median {median:.2f} s ({statistics.median(cpu):.2f} s of CPU), slowest {max(seconds):.2f} s, "
        f"{len(page.content):,} bytes",
        flush=True,
    )
    return median


def views_of(agents):
    """Each page's title, route and queries."""
    names = [{"name": agent["agent"]} for agent in agents]
    tools = [(agent["agent"], agent["tools"][place % 20]["name"]) for place, agent in enumerate(agents)]
    yield "Fleet", "/", [{}]
    yield "Fleet, sorted and searched", "/", [{"sort": "cost_usd", "q": digit} for digit in range(ROUNDS)]
    for section in SECTIONS:
        yield f"Agent: {section or 'verdict'}", "/agent", [name | {"section": section} for name in names]
    yield "Tools", "/tools", [{"page": page} for page in (1, 2, 3)]
    yield "A server", "/tools", [{"server": name} for name in servers_of(agents)]
    yield "A tool in one agent", "/tool", [{"agent": agent, "name": tool} for agent, tool in tools]
    yield "A tool in every agent", "/tool", [{"name": tool} for _, tool in tools]
    yield "Finding a session", "/session", [{}]
    yield "A session", "/session", [{"id": agent["latest_sessions"][0]} for agent in agents]
    yield "Reports", "/reports", [{}]
    yield "The weekly report", "/report", [{}]
    yield "API", "/docs", [{}]
    yield "Runbook", "/runbook", [{}]


def servers_of(agents):
    return sorted({tool["name"].split("__")[1] for tool in agents[0]["tools"] if tool["name"].startswith("mcp__")})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--keep", type=Path, help="keep the generated store in this folder, or use it again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        # With collect_only, no analysis of its own competes with the pages.
        server = FreshServer((options.keep or Path(temporary)).absolute(), max_agents=10_000, collect_only=True)
        server.client.timeout = 3600
        if not server.db.exists():
            call(ROOT, "build", server.db, options.requests, options.agents, TOOLS)
        if not (analysed := server.folder / "analysed").exists():
            analyse(server)
            analysed.touch()
        with server:
            agents = server.get("/v1/recommendations").raise_for_status().json()["agents"]
            print(f"{sum(each['requests'] for each in agents):,} generated requests of {len(agents):,} agents")
            medians = [timed(server, *view) for view in views_of(agents) if view[2]]
            # It replays the agent, so it is an analysis and has no target as a page.
            ticks = [{"name": each["agent"], "strategy": "search", "pin": each["most_used"]} for each in agents]
            timed(server, "A what-if's answer", "/whatif", ticks)
    sys.exit("A target was missed." if max(medians) > MOST_SECONDS else 0)


def analyse(server):
    """Makes an analysis and a weekly report, which a later start finds in the store."""
    with FreshServer(server.folder, **server.settings | {"collect_only": False, "analysis_minutes": 1440}) as first:
        first.client.timeout = 3600
        first.post("/v1/analyses").raise_for_status()
        wait_for(lambda: "Made the report" in first.log, 3600)


if __name__ == "__main__":
    main()
