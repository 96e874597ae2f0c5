"""Joining calls and searches to their results, which arrive in later requests or in spans of their own."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from toolpin_analysis.link import columns
from toolpin_analysis.link.columns import NO_ID, Flat
from toolpin_analysis.link.sessions import Timeline
from toolpin_analysis.model.evidence import Calls, Flags, Floats, Ints, Texts, Tool

_SEARCH = -2  # in place of a tool index


@dataclass(frozen=True)
class Events:
    """Searches are sorted by request, and `found_search` indexes them."""

    calls: Calls
    search_tools: Ints
    search_request: Ints
    server_side: Flags
    pass_index: Ints
    beside: Flags
    seconds: Floats
    query: Texts
    answered: Flags
    found_search: Ints
    found_tool: Ints
    emulating: frozenset[str] = frozenset()  # search tools whose results are added to the next request's list
    list_from: Ints | None = None  # with those, by request: the one that had its list before any were added


def join_events(timeline: Timeline, tools: tuple[Tool, ...]) -> Events:
    names = [tool.name for tool in tools]
    searches, calls, tool_results = (Flat.of(timeline.rows[field]) for field in ("searches", "calls", "outcomes"))
    parts = (searches, calls, tool_results)
    # All three kinds go in one table of sightings. Each sighting then either is an event or completes one.
    row = np.concatenate([part.row for part in parts])
    own_id = np.concatenate([columns.ids(part["id"]) for part in parts])
    tool = np.concatenate(
        [np.full(len(searches.row), _SEARCH), *(columns.indexes(p["name"], names) for p in parts[1:])]
    )
    is_outcome = np.arange(len(row)) >= len(searches.row) + len(calls.row)
    event = _event_of(timeline, row, own_id, tool, is_outcome)

    def known(field: str, kind: pa.DataType) -> pa.Array:
        """For each event, the first value that any of its sightings has."""
        has_field = [field in part.items.type.names for part in parts]
        values = pa.concat_arrays(
            [
                p[field].cast(kind) if has else pa.nulls(len(p.row), kind)
                for p, has in zip(parts, has_field, strict=True)
            ]
        )
        return columns.first_valid(values, event, len(row))

    found = known("found", pa.list_(pa.string()))
    answered = columns.flags(found.is_valid())
    declared = [index for index, each in enumerate(tools) if each.kind == "search"]
    search_tools = np.union1d(tool[answered & (tool >= 0)], np.array(declared, dtype=np.int64))
    is_search = (tool == _SEARCH) | np.isin(tool, search_tools)
    request = timeline.position[row]
    stands = _counted_once(timeline, row, is_search, event == np.arange(len(row)))

    def in_order(mask: Flags) -> Ints:
        chosen = np.flatnonzero(mask)
        return chosen[np.argsort(request[chosen], kind="stable")]

    call, search = in_order(stands & ~is_search), in_order(stands & is_search)
    failed = columns.floats(known("failed", pa.int8()))
    server_side = columns.flags(known("server_side", pa.bool_()))
    pass_index = np.array(known("pass_index", pa.int64()).fill_null(-1), dtype=np.int64)
    # A custom search that returns nothing has no references to show it by, only a result.
    has_result = np.bincount(event[is_outcome & (event >= 0) & (row < timeline.count)], minlength=len(row)) > 0
    results = Flat.of(found.take(search))
    return Events(
        Calls(request[call], tool[call], failed[call], server_side[call], pass_index[call]),
        search_tools,
        request[search],
        server_side[search],
        pass_index[search],
        columns.flags(known("beside", pa.bool_()).take(search)),
        columns.floats(known("seconds", pa.float64()).take(search)),
        columns.texts(known("query", pa.string()).take(search)),
        (answered | has_result)[search],
        results.row,
        columns.indexes(results.items, names),
    )


def _event_of(timeline: Timeline, row: Ints, own_id: Ints, tool: Ints, is_outcome: Flags) -> Ints:
    """The sighting that stands for each one's event, or -1 for an outcome whose call is not in the log."""
    in_request = row < timeline.count
    # Some gateways number their calls from 1, so an id means something only within a session, and the nearest wins.
    key = own_id ^ timeline.session[row] << 20
    leads = in_request & ~is_outcome
    anchors = np.flatnonzero(leads & (own_id != NO_ID))
    anchors = anchors[np.argsort(tool[anchors] == _SEARCH, kind="stable")]
    up_to = np.where(in_request, row - is_outcome, timeline.count)
    match = columns.pick(anchors, columns.latest_match(key[anchors], row[anchors], key, up_to))
    itself = np.arange(len(row))
    event = np.where((match >= 0) & (own_id != NO_ID), match, np.where(leads, itself, -1))

    strays = np.flatnonzero((event < 0) & ~in_request & (tool != -1))
    event[strays] = np.where(own_id[strays] == NO_ID, strays, strays[columns.lookup(key[strays], key[strays])])
    return event


def _counted_once(timeline: Timeline, row: Ints, is_search: Flags, is_event: Flags) -> Flags:
    """A tool span with no matching id is the same thing again when its request already lists calls or searches."""
    slot = timeline.position[row] * 2 + is_search
    in_request = row < timeline.count
    listed = np.bincount(slot[is_event & in_request], minlength=2 * timeline.count) > 0
    return is_event & (in_request | ~listed[slot])
