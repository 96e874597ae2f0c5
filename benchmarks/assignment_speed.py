"""How long the exporter's assignment() takes, against a real server: while it runs, and after it is killed.

Usage: python -m benchmarks.assignment_speed
"""

import statistics
import time
from tempfile import TemporaryDirectory

from tests.support.server import FreshServer
from toolpin_exporter import assignment

CALLS = 150_000  # more than the exporter remembers, so that it forgets sessions too
TARGET_MICROSECONDS = 50


def measure(label: str, url: str, sessions: list[str]) -> float:
    """Gives the median wall time of a call. The p99 is only printed, since a busy machine decides it."""
    times, treated = [], 0
    for session in sessions:
        began = time.perf_counter_ns()
        arm = assignment(session, agent="bench", url=url).arm
        times.append((time.perf_counter_ns() - began) / 1000)
        treated += arm == "treatment"
    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    share = treated / len(sessions)
    print(f"{label}: median {median:.1f} µs, p99 {p99:.1f} µs; {share:.1%} treated")
    return median


def main() -> None:
    with TemporaryDirectory() as folder, FreshServer(folder) as server:
        server.post("/v1/experiments", json={"agent": "bench", "pins": ["lookup"]}).raise_for_status()
        assignment("first", agent="bench", url=server.url, wait=30)
        new = [f"session-{number}" for number in range(2 * CALLS)]
        slowest = [measure("New sessions", server.url, new[:CALLS])]
        slowest.append(measure("Known sessions", server.url, new[CALLS // 2 : CALLS]))
        server.kill()
        slowest.append(measure("New sessions, server killed", server.url, new[CALLS:]))
    raise SystemExit(max(slowest) >= TARGET_MICROSECONDS)


if __name__ == "__main__":
    main()
