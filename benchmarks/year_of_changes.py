"""What a year of daily releases does to the store, the result and an agent's page.

Usage: python -m benchmarks.year_of_changes [--agents 100] [--days 365]

The generated logs are imported at once and analysed. Then all but the window is pruned, and the idle store is analysed
again and again.
"""

import argparse
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.testclient import TestClient

from tests.support.eventful import PINS, Eventful
from toolpin.run.pipeline import write_batches
from toolpin.server.app import create_app
from toolpin.server.service import Service
from toolpin.settings import Settings
from toolpin_analysis.model.document import to_json
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.store import Store

IDLE_ANALYSES = 5


def log_of(number: int, days: int) -> list[dict[str, object]]:
    agent = Eventful(number, days_ago=days, a_day=2, agent=f"agent-{number}", success=None, errors=0)
    for day in range(days):
        agent.days(1, release=f"r{day}", pins=PINS if day > days / 2 else None)
    return agent.entries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=100)
    parser.add_argument("--days", type=int, default=365)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, Store(Path(folder, "store.duckdb"), serving=True) as store:
        for number in range(arguments.agents):
            write_batches(store.writer.write, read_entries(log_of(number, arguments.days), ReadOptions()))
        with closing(Service(store, Settings())) as service:
            result = service.analyze()
            service.prune(datetime.now(UTC) - timedelta(days=28))
            service.analyze()
            stored, size = store.changes.all(), store.size()
            for _ in range(IDLE_ANALYSES):
                service.analyze()
            with TestClient(create_app(service), base_url="http://127.0.0.1:8741") as client:
                page = client.get("/agent?name=agent-0&section=changes").raise_for_status().content
                listed = client.get("/v1/changes").raise_for_status().json()["agents"]
            print(f"Changes remembered after pruning: {sum(len(each['changes']) for each in listed):,}")
            print(f"Their journals: {sum(map(len, stored.values())) / 1e6:.1f} MB before compression")
            print(f"The whole store: {size / 1e6:.1f} MB")
            print(f"Most changes in one agent's result: {max(len(each.changes) for each in result.agents)}")
            print(f"The result: {len(to_json(result)) / 1e6:.1f} MB. One agent's page: {len(page) / 1e3:.0f} kB")
            print(f"Growth of the store in {IDLE_ANALYSES} idle analyses: {store.size() - size} bytes")
    print(f"{arguments.agents} generated agents, {arguments.days} days, in {time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
