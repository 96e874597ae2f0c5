"""Telling deferred tools from loaded ones where the log has no flag: a deferred tool is found before it is called."""

import numpy as np

from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import Flat
from toolpin_analysis.link.events import Events
from toolpin_analysis.link.sessions import Timeline
from toolpin_analysis.model.evidence import Flags, Floats, Ints, Tool
from toolpin_analysis.stats.arrays import sorted_distinct

FEWEST_SESSIONS = 5  # to tell a pin from a stray call
_FEWEST_IF_UNMIXED = 2  # on each side of a change that no session contradicts
_CLEAR_SHARE = 0.8


def _results(timeline: Timeline, events: Events, tools: tuple[Tool, ...]) -> tuple[Ints, Ints]:
    """The request and the tool of each hit. A result shows deferral even where the log lacks its search."""
    tool_results = Flat.of(timeline.rows["outcomes"])
    hits = Flat.of(tool_results["found"])
    request = np.append(events.search_request[events.found_search], timeline.position[tool_results.row[hits.row]])
    tool = np.append(events.found_tool, columns.indexes(hits.items, [each.name for each in tools]))
    known = (request >= 0) & (tool >= 0)
    return request[known], tool[known]


class Deferral:
    """One sighting for each session and tool: a search found it, or it was called without one.

    The sightings are sorted by session.
    """

    def __init__(
        self, timeline: Timeline, events: Events, tools: tuple[Tool, ...], telling: Flags, coding: bool
    ) -> None:
        """`telling` marks the calls that would have needed a search for a deferred tool."""
        session = timeline.session[: timeline.count]
        found_at, found_tool = _results(timeline, events, tools)
        request = np.concatenate([found_at, events.calls.request[telling]])
        tool = np.concatenate([found_tool, events.calls.tool[telling]])
        first = np.unique(session[request] << 32 | tool, return_index=True)[1]
        request, tool, found = request[first], tool[first], first < len(found_tool)
        self.pinnable = np.array([each.unit != "none" for each in tools], dtype=np.bool_)
        clear = np.ones(len(first), np.bool_)
        if not events.answered.all():
            # Some telemetry leaves out what a search found. The call that comes next shows it.
            blind = events.search_request[~events.answered]
            next_call = blind + ~events.server_side[~events.answered]
            follows = columns.is_in(session[request] << 32 | request, session[blind] << 32 | next_call)
            found |= follows & self.pinnable[tool]
            if coding:  # one search of a client often loads tools for several steps
                clear = found | (columns.latest_match(session[blind], next_call, session[request], request) < 0)
        self.request, self.tool, self.found = request[clear], tool[clear], found[clear]
        self.session, self._coding = session[self.request], coding
        leaders: dict[str | None, int] = {}
        self.unit = np.array(
            [leaders.setdefault(t.server, i) if t.unit == "server" else i for i, t in enumerate(tools)], dtype=np.int64
        )

    def needs_search(self, own: Flags, alike: Flags, beside_change: bool) -> Floats:
        """By tool: 1, 0 or NaN. The `own` requests decide where they show enough of it or its server; else `alike`."""
        itself = np.arange(len(self.unit))
        # The sessions that were enough to show a change must not be outvoted by those on its other side.
        enough = _FEWEST_IF_UNMIXED if beside_change and self._coding else FEWEST_SESSIONS
        answer = self._vote(own, itself, enough)
        for requests, group, fewest in ((own, self.unit, enough), (alike, itself, 1), (own, self.unit, 1)):
            answer = np.where(np.isnan(answer), self._vote(requests, group, fewest), answer)
        return answer

    def pins_changed_at(self, requests: Flags) -> int | None:
        """The session from which a tool or server that used to be searched for no longer is, or the reverse."""
        seen = np.flatnonzero(requests[self.request] & self.pinnable[self.tool])
        pairs = self.unit[self.tool[seen]] << 32 | self.session[seen]
        keys = sorted_distinct(pairs)
        found = columns.is_in(keys, pairs[self.found[seen]])
        cuts = []
        for rows in np.split(np.arange(len(keys)), np.flatnonzero(np.diff(keys >> 32)) + 1):
            differs = found[rows] != found[rows[-1:]]
            before = int(np.flatnonzero(differs).max(initial=-1)) + 1
            fewest = _FEWEST_IF_UNMIXED if self._coding and differs[:before].all() else FEWEST_SESSIONS
            if min(before, len(rows) - before) >= fewest and differs[:before].mean() >= _CLEAR_SHARE:
                cuts.append(int(keys[rows[before]] & 0xFFFFFFFF))
        return max(cuts, default=None)

    def _vote(self, requests: Flags, group: Ints, fewest: int) -> Floats:
        seen = requests[self.request]
        voters = group[self.tool[seen]]
        found, every = np.bincount(voters, self.found[seen], len(group)), np.bincount(voters, minlength=len(group))
        return np.where(every < fewest, np.nan, found * 2 >= every)[group]
