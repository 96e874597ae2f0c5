"""Exact counts of some sessions, in a form that adds up."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace

from toolpin_analysis.counts.activity import Activity, Period, SearchOutcomes, measure_activity, own_times, with_times
from toolpin_analysis.counts.usage import count_tokens
from toolpin_analysis.link import columns
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, Tool
from toolpin_analysis.model.result import Tokens, ToolUse, Usage

# A count's name, and the tool or server that it is of, if any.
Counts = Counter[tuple[str, str | None]]
_TOOL_COUNTS = ("calls", "tool sessions", "judged", "failed")


@dataclass(frozen=True)
class Tally:
    counts: Counts
    tokens: Tokens
    activity: Activity
    first: float
    last: float
    times: Floats  # of the requests that have one of their own

    def __getitem__(self, name: str) -> int:
        return self.counts[name, None]

    def use_of(self, tool: str) -> dict[str, Any]:
        """The counts in a ToolUse."""
        calls, sessions, judged, failed = (self.counts.get((n, tool), 0) for n in _TOOL_COUNTS)
        return {"calls": calls, "sessions": sessions, "failed": failed if judged or not calls else None}

    def unsized_use(self, tool: Tool, deferred: bool | None, in_catalog: bool) -> ToolUse:
        calls, sessions, failed = self.use_of(tool.name).values()
        return ToolUse(
            tool.name,
            calls,
            sessions,
            None,
            failed,
            deferred,
            in_catalog,
            tool.kind,
            tool.unit,
            tool.server,
            tool.member,
        )

    def fields(self, tools: Iterable[ToolUse]) -> dict[str, Any]:
        """The counts in a Usage, but for those of searches, servers and activity."""
        ranked = sorted(tools, key=lambda use: (-use.calls, -use.sessions, use.name))
        return {
            "first_seen": datetime.fromtimestamp(int(self.first), UTC),
            "last_seen": datetime.fromtimestamp(int(self.last), UTC),
            "sessions": self["sessions"],
            "requests": self["requests"],
            "tokens": self.tokens,
            "tools": ranked,
            "most_used": [use.name for use in ranked[:5] if use.calls],
        }

    def activity_like(self, sample: Usage) -> Activity:
        """Ratios and medians do not add up, so they are the sample's."""

        def period(own: Period, seen: Period) -> Period:
            return replace(own, cache_hit_ratio=seen.cache_hit_ratio, search_median_seconds=seen.search_median_seconds)

        own, seen = self.activity, sample.activity
        return replace(own, recent=period(own.recent, seen.recent), baseline=period(own.baseline, seen.baseline))


def tally(evidence: Evidence, sessions: Flags, now: float) -> Tally:
    requests, calls, searches = evidence.requests, evidence.calls, evidence.searches
    own = sessions[requests.session]
    made, searched, success = own[calls.request], own[searches.request], evidence.sessions.success[sessions]
    whole = {
        "sessions": sessions,
        "requests": own,
        "searches": searched,
        "empty": searched & searches.empty,
        "fruitless": searched & searches.fruitless,
        "outcomes": ~np.isnan(success),
        "successes": success == 1,
    }
    counts: Counts = Counter({(name, None): int(np.count_nonzero(flags)) for name, flags in whole.items()})
    called, tool = np.unique(calls.tool[made], return_inverse=True)
    tools, session, failed = (
        [evidence.tools[i] for i in called],
        requests.session[calls.request[made]],
        calls.failed[made],
    )

    def count(name: str, indexes: Ints, names: Sequence[str | None]) -> None:
        counts.update({(name, names[i]): n for i, n in enumerate(np.bincount(indexes).tolist()) if n and names[i]})

    def once_a_session(indexes: Ints) -> Ints:
        return columns.unique(session << 32 | indexes) & 0xFFFFFFFF

    by_tool = (tool, once_a_session(tool), tool[~np.isnan(failed)], tool[failed == 1])
    for name, indexes in zip(_TOOL_COUNTS, by_tool, strict=True):
        count(name, indexes, [each.name for each in tools])
    if any(servers := list(dict.fromkeys(each.server for each in tools))):
        server = np.array([servers.index(each.server) for each in tools])[tool]
        count("server calls", server, servers)
        count("server sessions", once_a_session(server), servers)
    times = requests.time[own]
    activity = measure_activity(evidence, now, own)
    dated = requests.time[own & own_times(evidence, now)]
    return Tally(counts, count_tokens(evidence, sessions), activity, times.min(), times.max(), dated)


def add_up(tallies: Sequence[Tally]) -> Tally:
    counts: Counts = Counter()
    for each in tallies:
        counts.update(each.counts)
    kinds = zip(*(astuple(each.tokens) for each in tallies), strict=True)
    tokens = Tokens(*(sum(known) if (known := [n for n in kind if n is not None]) else None for kind in kinds))
    times = np.concatenate([each.times for each in tallies])
    recent, baseline = _add([t.activity.recent for t in tallies]), _add([t.activity.baseline for t in tallies])
    first, last = min(each.first for each in tallies), max(each.last for each in tallies)
    return Tally(counts, tokens, with_times(recent, baseline, times), first, last, times)


def _add(periods: list[Period]) -> Period:
    return Period(
        requests=sum(each.requests for each in periods),
        searches=SearchOutcomes(*map(sum, zip(*(astuple(each.searches) for each in periods), strict=True))),
        timed_searches=sum(each.timed_searches for each in periods),
    )
