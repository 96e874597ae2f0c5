"""From stored traffic to the result, holding one agent in memory at a time."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toolpin.settings import Settings
from toolpin_analysis.assessment import Assessment
from toolpin_analysis.evidence import Strategy
from toolpin_analysis.fleet import Fleet
from toolpin_analysis.habits import search_record
from toolpin_analysis.link import link, may_hold_searches
from toolpin_analysis.policy import Policy
from toolpin_analysis.recommend import Window, rank, recommend
from toolpin_analysis.result import Result, WhatIf
from toolpin_analysis.whatif import compare
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.errors import UserError
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.rows import Traffic
from toolpin_collector.store import Store

# Each agent's traffic in the window, or only the named agent's.
Source = Callable[[str | None], Iterable[Traffic]]


def analyze(
    source: Source, policy: Policy, window: Window, agent: str | None = None, previous: Result | None = None
) -> Result:
    earlier = {each.agent: each for each in previous.agents} if previous else {}
    results, fleet, never_searched = [], [], []
    # Agents that search go first, since those that never have borrow from what they show.
    for traffic in source(None):
        wanted = agent in (None, traffic.agent)
        if may_hold_searches(traffic):
            evidence = link(traffic)
            fleet.append(search_record(evidence))
            if wanted:
                results.append(recommend(evidence, policy, (), earlier.get(traffic.agent), window))
        elif wanted:
            never_searched.append(traffic.agent)
    for traffic in source(agent) if never_searched else ():
        if traffic.agent in never_searched:
            results.append(recommend(link(traffic), policy, tuple(fleet), earlier.get(traffic.agent), window))
    since, until = (
        None if edge is None else datetime.fromtimestamp(edge, UTC) for edge in (window.since, window.until)
    )
    return Result(
        analyzed_at=datetime.fromtimestamp(int(window.now), UTC), since=since, until=until, agents=rank(results)
    )


def analyze_store(
    store: Store,
    settings: Settings,
    since: datetime | None = None,
    until: datetime | None = None,
    agent: str | None = None,
    previous: Result | None = None,
) -> Result:
    """With no `since`, the last `window_days`."""
    window = _window(settings, since, until)
    result = analyze(_source(store, window), settings, window, agent, previous)
    extent = store.reader.extent()
    if since is None and extent and window.since and extent.first < window.since:
        first = datetime.fromtimestamp(extent.first, UTC).date()
        result.notes.append(f"This covers the last {settings.window_days} days. For older traffic add --since {first}.")
    return result


def analyze_whole(store: Store, policy: Policy, previous: Result | None = None) -> Result:
    window = Window(time.time())
    return analyze(_source(store, window), policy, window, previous=previous)


def analyze_exchanges(
    entries: Iterable[dict[str, Any]], policy: Policy | None = None, previous: Result | None = None
) -> Result:
    with temporary_store() as store:
        ingest = write_batches(store.writer.write, read_entries(entries, ReadOptions(keep_queries=True)))
        result = analyze_whole(store, policy or Policy(), previous)
    result.ingest = ingest
    return result


def what_if(
    store: Store, settings: Settings, agent: str, strategy: Strategy, pins: list[str], since: datetime | None = None
) -> WhatIf:
    source = _source(store, _window(settings, since, None))
    traffic = next(iter(list(source(agent))), None)
    if traffic is None:
        raise UserError(f"There is no traffic from {agent} in this period: check --agent, or give an earlier --since.")
    fleet: Fleet = ()
    if not may_hold_searches(traffic):
        fleet = tuple(search_record(link(other)) for other in source(None) if may_hold_searches(other))
    return compare(Assessment(link(traffic), settings.for_agent(agent), fleet), strategy != "load_all", pins)


def write_batches(write: Callable[[Batch], Ingest], batches: Iterable[Batch]) -> Ingest:
    total = Ingest()
    for batch in batches:
        total.add(write(batch))
    return total


@contextmanager
def temporary_store() -> Iterator[Store]:
    with TemporaryDirectory(prefix="toolpin-") as folder, Store(Path(folder) / "store.duckdb") as store:
        yield store


def _window(settings: Settings, since: datetime | None, until: datetime | None) -> Window:
    now = datetime.now(UTC).replace(microsecond=0)
    start = since or (until or now) - timedelta(days=settings.window_days)
    return Window(time.time(), start.timestamp(), until.timestamp() if until else None)


def _source(store: Store, window: Window) -> Source:
    return lambda agent: store.reader.traffic(window.since or 0, window.until or math.inf, agent)
