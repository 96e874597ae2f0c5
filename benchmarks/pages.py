"""How long the pages take on a real server, with generated traffic.

python -m benchmarks.pages
"""

import argparse
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from tests.support.fleet import lines, sessions
from tests.support.scripted_traffic import catalog
from tests.support.server import FreshServer, wait_for
from toolpin.demo.fleet import fleet_exchanges

ROUNDS = 9


def serving(folder, traffic):
    server = FreshServer(folder, analysis_minutes=1440, max_agents=10_000)
    with (folder / "traffic.jsonl").open("w") as file:
        file.writelines(traffic)
    server.cli("import", "traffic.jsonl")
    server.client.timeout = 1800
    return server


def timed(server, title, route, queries):
    seconds = []
    for query in queries:
        began = time.perf_counter()
        page = server.get(route, params=query).raise_for_status()
        seconds.append(time.perf_counter() - began)
    print(f"{title}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s, {len(page.text):,} bytes")


def settled(server):
    result = server.post("/v1/analyses").json()
    wait_for(lambda: "Made the report" in server.log, 1800)
    return result


def what_if(folder):
    with serving(folder, [lines(fleet_exchanges(datetime.now(UTC)))]) as server:
        agent = max(settled(server)["agents"], key=lambda each: each["requests"])
        names = [tool["name"] for tool in agent["tools"]]
        ticks = [{"name": agent["agent"], "strategy": "search", "pin": names[:count]} for count in range(ROUNDS)]
        timed(server, f"What-if for {agent['agent']}, {agent['requests']:,} requests", "/whatif", ticks)
        timed(server, "Its page", "/agent", [{"name": agent["agent"]}] * ROUNDS)


def fleet(folder, agents):
    """One agent in ten has enough sessions for a verdict."""
    tools = catalog(20, tokens=400)
    logs = (sessions(f"agent-{n}", 3 if n % 10 else 22, tools=tools) for n in range(agents))
    with serving(folder, (lines(log.entries) for log in logs)) as server:
        assert len(settled(server)["agents"]) == agents
        timed(server, f"Fleet of {agents:,}", "/", [{}] * ROUNDS)
        timed(server, "Sorted", "/", [{"sort": "cost_usd", "page": page + 1} for page in range(ROUNDS)])
        timed(server, "Searched", "/", [{"q": f"agent-{digit}"} for digit in range(ROUNDS)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        what_if(Path(folder, "demo"))
        fleet(Path(folder, "fleet"), options.agents)
