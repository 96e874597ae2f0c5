"""The one counter of sessions, tokens and tool use. Its counts are exact, and add up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import astuple

from toolpin_analysis.counts.activity import measure_activity, own_times, with_times
from toolpin_analysis.counts.tokens import count_tokens
from toolpin_analysis.model.activity import Activity, Period, SearchOutcomes
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, Tool
from toolpin_analysis.model.times import DAY
from toolpin_analysis.model.usage import Tokens
from toolpin_analysis.stats.arrays import sorted_distinct

# A count's name, and the tool or server that it is of, if any.
Counts = Counter[tuple[str, str | None]]


@dataclass(frozen=True)
class Tally:
    counts: Counts
    called: dict[str, Tool]
    tokens: Tokens
    activity: Activity
    first: float
    last: float
    times: Floats  # of the requests that have one of their own
    forced: frozenset[str]  # the tools that some `tool_choice` names
    daily_calls: dict[str, Counter[int]]  # by tool, and by day since 1970
    # Each cut session's id, with the key of a count that it adds 1 to. `add_up` uses it to count the session once.
    of_cut_sessions: frozenset[tuple[int, str, str | None]]

    def __getitem__(self, name: str) -> int:
        return self.counts[name, None]

    def of(self, name: str, tool_or_server: str) -> int:
        return self.counts.get((name, tool_or_server), 0)


def tally(evidence: Evidence, now: float, sessions: Flags | None = None, cut_sessions: Sequence[int] = ()) -> Tally:
    """`cut_sessions` are the ids of those that other tallies may count a stretch of too."""
    sessions = np.ones(len(evidence.sessions), np.bool_) if sessions is None else sessions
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
    keys, cut = evidence.sessions.key, np.isin(evidence.sessions.key, np.array(cut_sessions, np.int64))
    once = {"sessions": sessions[sessions], "outcomes": whole["outcomes"], "successes": whole["successes"]}
    of_cut: set[tuple[int, str, str | None]] = {
        (key, name, None) for name, flags in once.items() for key in keys[sessions][flags & cut[sessions]].tolist()
    }
    called, tool = np.unique(calls.tool[made], return_inverse=True)
    tools, session, failed = (
        [evidence.tools[i] for i in called],
        requests.session[calls.request[made]],
        calls.failed[made],
    )

    def count(name: str, indexes: Ints, names: Sequence[str | None]) -> None:
        counts.update({(name, names[i]): n for i, n in enumerate(np.bincount(indexes).tolist()) if n and names[i]})

    def count_sessions(name: str, indexes: Ints, names: Sequence[str | None]) -> None:
        pairs = sorted_distinct(session << 32 | indexes)
        count(name, pairs & 0xFFFFFFFF, names)
        for pair in pairs[cut[pairs >> 32]].tolist():
            if subject := names[pair & 0xFFFFFFFF]:
                of_cut.add((int(keys[pair >> 32]), name, subject))

    tool_names = [each.name for each in tools]
    for name, indexes in (("calls", tool), ("judged", tool[~np.isnan(failed)]), ("failed", tool[failed == 1])):
        count(name, indexes, tool_names)
    count_sessions("tool sessions", tool, tool_names)
    if any(servers := list(dict.fromkeys(each.server for each in tools))):
        server = np.array([servers.index(each.server) for each in tools])[tool]
        count("server calls", server, servers)
        count_sessions("server sessions", server, servers)
    found = evidence.found
    count("tool searches", found.tool[found.needed & searched[found.search]], [each.name for each in evidence.tools])
    times = requests.time[own]
    activity = measure_activity(evidence, now, own)
    dated = requests.time[own & own_times(evidence, now)]
    by_name = {each.name: each for each in tools}
    forced = frozenset(each.name for each in evidence.tools if each.forced)
    tokens, daily = count_tokens(evidence, sessions), _daily_calls(evidence, made & requests.dated[calls.request])
    return Tally(counts, by_name, tokens, activity, times.min(), times.max(), dated, forced, daily, frozenset(of_cut))


def _daily_calls(evidence: Evidence, chosen: Flags) -> dict[str, Counter[int]]:
    calls = evidence.calls
    day = (evidence.requests.time[calls.request[chosen]] // DAY).astype(np.int64)
    keys, counts = np.unique(calls.tool[chosen] << 32 | day, return_counts=True)
    daily: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
        daily[evidence.tools[key >> 32].name][key & 0xFFFFFFFF] = count
    return daily


def add_up(tallies: Sequence[Tally]) -> Tally:
    counts: Counts = Counter()
    for each in tallies:
        counts.update(each.counts)
    of_cut = Counter(counted for each in tallies for counted in each.of_cut_sessions)
    for (_, name, subject), stretches in of_cut.items():
        counts[name, subject] -= stretches - 1
    kinds = zip(*(astuple(each.tokens) for each in tallies), strict=True)
    tokens = Tokens(*(sum(known) if (known := [n for n in kind if n is not None]) else None for kind in kinds))
    times = np.concatenate([each.times for each in tallies])
    recent, baseline = _add([t.activity.recent for t in tallies]), _add([t.activity.baseline for t in tallies])
    first, last = min(each.first for each in tallies), max(each.last for each in tallies)
    called = {name: tool for each in tallies for name, tool in each.called.items()}
    forced = frozenset(name for each in tallies for name in each.forced)
    daily: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for name, days in (pair for each in tallies for pair in each.daily_calls.items()):
        daily[name].update(days)
    activity = with_times(recent, baseline, times)
    return Tally(counts, called, tokens, activity, first, last, times, forced, daily, frozenset(of_cut))


def _add(periods: list[Period]) -> Period:
    return Period(
        requests=sum(each.requests for each in periods),
        searches=SearchOutcomes(*map(sum, zip(*(astuple(each.searches) for each in periods), strict=True))),
        timed_searches=sum(each.timed_searches for each in periods),
    )
