"""Counters and histograms of requests as they arrive.

Every one of them can change between two scrapes, and prometheus-client takes about 10 µs to write a sample: 150 ms for
500 agents. So these lines are formatted here.
"""

import threading
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import accumulate
from typing import get_args

from toolpin_analysis.model import priors
from toolpin_collector.plausible import MOST_SECONDS, MOST_TOKENS
from toolpin_collector.records import ErrorKind, Record
from toolpin_dashboards.metrics.samples import label

LIVE_SECONDS = 600  # a request that ended further from now than this is an old log, and would show as a false spike
REQUEST_BUCKETS = (0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 120.0)
SEARCH_BUCKETS = (0.1, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 20.0)
TOKEN_KINDS = ("uncached", "cache_read", "cache_write", "output")


class _Counter:
    kind = "counter"

    def __init__(self, name: str, description: str) -> None:
        self.name, self.description = name, description
        self._totals: dict[str, int] = {}

    def add(self, labels: str, amount: int) -> None:
        self._totals[labels] = self._totals.get(labels, 0) + amount

    def remove(self, labels: str) -> None:
        self._totals.pop(labels, None)

    def lines(self) -> Iterator[str]:
        return (f"{self.name}{{{labels}}} {total}\n" for labels, total in self._totals.items())


class _Histogram:
    kind = "histogram"

    def __init__(self, name: str, description: str, bounds: tuple[float, ...]) -> None:
        self.name, self.description = name, description
        self._bounds = bounds
        self._bound_labels = [*map(str, bounds), "+Inf"]
        self._counts: dict[str, list[int]] = {}
        self._sums: dict[str, float] = {}

    def add(self, labels: str, seconds: float) -> None:
        if labels not in self._counts:
            self._counts[labels], self._sums[labels] = [0] * len(self._bound_labels), 0.0
        self._counts[labels][bisect_left(self._bounds, seconds)] += 1
        self._sums[labels] += seconds

    def remove(self, labels: str) -> None:
        self._counts.pop(labels, None)
        self._sums.pop(labels, None)

    def lines(self) -> Iterator[str]:
        for labels, counts in self._counts.items():
            for bound, count in zip(self._bound_labels, accumulate(counts), strict=True):
                yield f'{self.name}_bucket{{{labels},le="{bound}"}} {count}\n'
            yield f"{self.name}_sum{{{labels}}} {self._sums[labels]}\n{self.name}_count{{{labels}}} {sum(counts)}\n"


class LiveTraffic:
    def __init__(self, max_agents: int) -> None:
        self._max_agents = max_agents
        # By agent. A record cannot tell an application's own search tool from its other tools; an analysis can.
        self.search_tools: Mapping[str, Collection[str]] = {}
        self._lock = threading.Lock()
        self._labels: dict[str, str] = {}
        self._requests = _Counter("toolpin_requests_total", "Model requests that arrived live.")
        self._errors = _Counter("toolpin_request_errors_total", "Live requests that the provider refused, by kind.")
        self._tokens = _Counter("toolpin_tokens_total", "Tokens that live requests reported, by kind.")
        self._request_seconds = _Histogram(
            "toolpin_request_duration_seconds", "Latency of live requests that succeeded.", REQUEST_BUCKETS
        )
        self._search_seconds = _Histogram(
            "toolpin_search_duration_seconds", "Measured wait for one tool search in a live request.", SEARCH_BUCKETS
        )

    def observe(self, records: Iterable[Record], now: float) -> None:
        live = [record for record in records if _is_live(record, now)]
        with self._lock:
            for record in live:
                if labels := self._labels.get(record.agent) or self._admit(record.agent):
                    self._count(record, labels)

    def forget(self, agent: str) -> None:
        with self._lock:
            if labels := self._labels.pop(agent, None):
                for family in (self._requests, self._request_seconds, self._search_seconds):
                    family.remove(labels)
                for family, kinds in ((self._errors, get_args(ErrorKind)), (self._tokens, TOKEN_KINDS)):
                    for kind in kinds:
                        family.remove(f'{labels},kind="{kind}"')

    def text(self) -> str:
        lines: list[str] = []
        with self._lock:
            for family in (self._requests, self._errors, self._tokens, self._request_seconds, self._search_seconds):
                lines.append(f"# HELP {family.name} {family.description}\n# TYPE {family.name} {family.kind}\n")
                lines.extend(family.lines())
        return "".join(lines)

    def _admit(self, agent: str) -> str | None:
        if len(self._labels) >= self._max_agents:
            return None
        labels = self._labels[agent] = label("agent", agent)
        for kind in get_args(ErrorKind):  # increase() misses the first error unless the series starts at zero
            self._errors.add(f'{labels},kind="{kind}"', 0)
        return labels

    def _count(self, record: Record, labels: str) -> None:
        self._requests.add(labels, 1)
        for kind in TOKEN_KINDS:
            if (tokens := getattr(record, kind)) is not None and tokens <= MOST_TOKENS:
                self._tokens.add(f'{labels},kind="{kind}"', tokens)
        if record.error or (record.status or 0) >= 400:
            self._errors.add(f'{labels},kind="{record.error or "other"}"', 1)
            return
        if (record.latency or 0) > MOST_SECONDS:
            return
        if record.latency is not None:
            self._request_seconds.add(labels, record.latency)
        for seconds in _search_waits(record, self.search_tools.get(record.agent, ())):
            if seconds <= MOST_SECONDS:
                self._search_seconds.add(labels, seconds)


def _is_live(record: Record, now: float) -> bool:
    return record.start is not None and abs(now - record.start - (record.latency or 0)) <= LIVE_SECONDS


def _search_waits(record: Record, search_tools: Collection[str]) -> list[float]:
    """A stream times its server-side searches. A request that only searched on the client is one wait as a whole."""
    if timed := [search.seconds for search in record.searches if search.seconds is not None and not search.beside]:
        return timed
    on_client = [not search.server_side for search in record.searches] + [c.name in search_tools for c in record.calls]
    short = (record.output or 0) <= priors.SHORT_TURN_TOKENS.value * len(on_client)  # a longer turn also thought
    return [record.latency] if on_client and all(on_client) and short and record.latency is not None else []
