"""Times GET /metrics on a real server, with generated agents that each have an analysis and live traffic.

python -m benchmarks.scrape [--agents 500]
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tests.support.server import FreshServer
from toolpin.demo.fleet import demo_agents
from toolpin.demo.simulator import simulate
from toolpin.demo.workload import draw_sessions

TARGET_MS = 200


def traffic(agents, span, sessions, seed, first=0):
    """Every agent is the demo's incident responder, which fills the most series: it searches and should change."""
    [model] = [agent for agent in demo_agents() if agent.workload.agent == "incident-responder"]
    for index in range(first, first + agents):
        workload = replace(model.workload, agent=f"generated-agent-{index}")
        end = datetime.now(UTC) - timedelta(minutes=2)
        drawn = draw_sessions(workload, end - span, end, sessions, seed + index)
        entries = simulate(workload, drawn, lambda *_: model.tools(0)).exchanges
        for entry in entries[1:]:
            entry["request"].pop("tools", None)
        yield "".join(json.dumps(entry) + "\n" for entry in entries)


def time_scrapes(server, encoding, rounds):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        answer = server.get("/metrics", headers={"Accept-Encoding": encoding}).raise_for_status()
        times.append((time.perf_counter() - start) * 1000)
    print(
        f"{encoding}: median {statistics.median(times):.0f} ms, slowest of {rounds} {max(times):.0f} ms, "
        f"{answer.num_bytes_downloaded / 1e6:.2f} MB"
    )
    return max(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        server = FreshServer(folder, max_agents=options.agents, analysis_minutes=600)
        with (server.folder / "history.jsonl").open("w") as history:
            history.writelines(traffic(options.agents, timedelta(days=3), sessions=21, seed=0))
        server.cli("import", history.name).check_returncode()
        running.enter_context(server)
        for lines in traffic(options.agents, timedelta(minutes=2), sessions=1, seed=options.agents):
            server.post("/v1/exchanges", content=lines).raise_for_status()
        while "toolpin_analysis_duration_seconds" not in server.get("/metrics").text:
            time.sleep(2)
        series = [line for line in server.get("/metrics").text.splitlines() if not line.startswith("#")]
        for name in ("toolpin_agent_info", "toolpin_requests_total"):
            assert sum(line.startswith(name) for line in series) == options.agents, f"not every agent has {name}"
        print(f"{options.agents} generated agents, {len(series):,} series")
        slowest = max(time_scrapes(server, encoding, options.rounds) for encoding in ("gzip", "identity"))
    sys.exit(f"A scrape took over {TARGET_MS} ms." if slowest > TARGET_MS else 0)


if __name__ == "__main__":
    main()
