"""A server that is still connecting has to be searched for even if it is pinned. That is no change of setup."""

from dataclasses import replace

import numpy as np

from toolpin_analysis.link.unlisted import nearest_match
from toolpin_analysis.model.evidence import Evidence, Flags, Ints, Setup, Tool


def with_slow_pins(
    setups: list[Setup], of_request: Ints, session: Ints, tools: tuple[Tool, ...]
) -> tuple[tuple[Setup, ...], Ints]:
    """Where the log never lists a slow server, it has the pins of the nearest session in which it was ready."""
    last_request = np.flatnonzero(np.diff(session, append=-1))
    for server in sorted({server for setup in setups for server in setup.connecting}):
        members = np.array([tool.server == server and tool.kind == "function" for tool in tools], np.bool_)
        last = of_request[last_request]
        slow = np.flatnonzero(np.array([server in each.connecting for each in setups] + [False])[last])
        lists_it = [
            each.strategy == "search" and server not in each.connecting and members[each.tools].any() for each in setups
        ]
        ready = np.flatnonzero(np.array([*lists_it, False])[last])
        if not (len(slow) and len(ready)):
            continue
        like = last[ready[nearest_match(np.zeros_like(ready), ready, np.zeros_like(slow), slow)]]
        for own, other in sorted(set(zip(last[slow].tolist(), like.tolist(), strict=True))):
            pins = setups[other].tools[members[setups[other].tools] & (setups[other].deferred == 0)]
            if len(pins):
                of_request[(of_request == own) & np.isin(session, slow[(last[slow] == own) & (like == other)])] = len(
                    setups
                )
                setups.append(_loading(setups[own], pins))
    kept, of_request = np.unique(np.append(of_request, -1), return_inverse=True)
    return tuple(setups[index] for index in kept[1:]), of_request[:-1] - 1


def _loading(setup: Setup, pins: Ints) -> Setup:
    added = np.setdiff1d(pins, setup.tools)
    tools = np.append(setup.tools, added)
    return replace(
        setup,
        tools=tools,
        deferred=np.where(np.isin(tools, pins), 0, np.append(setup.deferred, np.zeros(len(added)))),
        definitions=(*setup.definitions, *(None for _ in added)),
        cache_marked=np.append(setup.cache_marked, np.zeros(len(added), np.bool_)),
    )


def searches_while_waiting(evidence: Evidence) -> Flags:
    """By search: a server was still connecting, and the search found nothing or a tool of it that is pinned."""
    searches, found = evidence.searches, evidence.found
    setup = evidence.requests.setup[searches.request]
    slow = np.array([bool(each.connecting) for each in evidence.setups] + [False])[setup]
    waited: Flags = slow & searches.empty
    for at in np.flatnonzero(slow[found.search] & ~found.new).tolist():
        search = found.search[at]
        waited[search] |= evidence.tools[found.tool[at]].server in evidence.setups[setup[search]].connecting
    return waited
