"""Search that a framework emulates: the model calls an ordinary tool, and the next request lists what it found."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from toolpin_analysis.link import columns
from toolpin_analysis.link.events import Events
from toolpin_analysis.link.search_names import may_be_search
from toolpin_analysis.link.sessions import Timeline
from toolpin_analysis.model.evidence import Calls, Ints, Tool
from toolpin_collector.records import Catalog

# Guesses. A tool with another name must precede this share of all growth, and bring this many different sets of
# tools. One that always brings the same, such as a login, does work that no pin would replace.
_NEARLY_ALL, _FEWEST_RESULTS = 0.8, 3


def with_emulated_searches(
    events: Events, timeline: Timeline, catalogs: Mapping[str, Catalog], tools: tuple[Tool, ...]
) -> Events:
    """Turns such calls into client-side searches, and ties each grown list to the one that it grew from."""
    ids = [key for key in columns.distinct(timeline.requests["catalog"]) if key in catalogs]
    if len(ids) < 2:
        return events
    calls, catalog = events.calls, columns.indexes(timeline.requests["catalog"], ids)
    goes_on = np.diff(timeline.session[: timeline.count], append=-1) == 0
    following = np.where(goes_on & (catalog >= 0), np.roll(catalog, -1), -1)
    size, index = np.array([len(catalogs[key].entries) for key in ids]), {t.name: i for i, t in enumerate(tools)}

    @cache
    def added(before: int, after: int) -> tuple[int, ...]:
        old = {entry.name for entry in catalogs[ids[before]].entries}
        return tuple(index[entry.name] for entry in catalogs[ids[after]].entries if entry.name not in old)

    def brought(requests: Ints) -> list[tuple[int, ...]]:
        return list(map(added, catalog[requests].tolist(), following[requests].tolist()))

    grew = (following >= 0) & (size[following] > size[catalog])
    hits, made = (np.bincount(calls.tool[each[calls.request]], minlength=len(tools)) for each in (grew, goes_on))

    def searches(tool: int) -> bool:
        if may_be_search(tools[tool].name):
            return True
        if hits[tool] < max(_NEARLY_ALL * grew.sum(), made[tool] / 2):
            return False
        return len(set(brought(calls.request[(calls.tool == tool) & grew[calls.request]]))) >= _FEWEST_RESULTS

    emulating = np.array(list(filter(searches, np.flatnonzero(hits).tolist())), np.int64)
    if not len(emulating):
        return events
    chosen = np.isin(calls.tool, emulating)
    request = calls.request[chosen]
    answered = following[request] >= 0
    # Searches made together have one result between them, which goes to the first.
    finders = np.flatnonzero(answered & (np.diff(request, prepend=-1) != 0))
    results = brought(request[finders])
    keeps_list = np.roll((following >= 0) & ((following == catalog) | np.isin(np.arange(len(catalog)), request)), 1)
    order = np.argsort(np.concatenate([events.search_request, request]), kind="stable")

    def joined(own: np.ndarray, new: object) -> np.ndarray:
        return np.concatenate([own, np.full(len(request), new, own.dtype)])[order]

    found_by = np.repeat(len(events.search_request) + finders, list(map(len, results)))
    found_search = np.argsort(order)[np.concatenate([events.found_search, found_by])]
    found_tool = np.array([*events.found_tool, *(tool for result in results for tool in result)], np.int64)
    by_search = np.argsort(found_search, kind="stable")
    return replace(
        events,
        calls=Calls(**{name: column[~chosen] for name, column in vars(calls).items()}),
        search_tools=np.union1d(events.search_tools, emulating),
        search_request=joined(events.search_request, request),
        server_side=joined(events.server_side, False),
        pass_index=joined(events.pass_index, calls.pass_index[chosen]),
        beside=joined(events.beside, False),
        seconds=joined(events.seconds, np.nan),
        query=joined(events.query, None),
        answered=joined(events.answered, answered),
        found_search=found_search[by_search],
        found_tool=found_tool[by_search],
        emulating=frozenset(tools[tool].name for tool in emulating),
        list_from=np.maximum.accumulate(np.where(keeps_list, 0, np.arange(len(catalog)))),
    )
