"""Sessions whose use of a bridge the log does not show."""

from dataclasses import replace
from typing import Literal

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Flags, Ints

Unread = Literal["calls", "search", "results", "names"]
_FEWEST_CALLS = 5  # to tell names that never agree from a model that knew a tool without searching


def unread_sessions(evidence: Evidence) -> dict[Unread, Flags]:
    """By session, for each thing that can be missing: the tools called, the search tool, or the tools found."""
    if not any(setup.bridge for setup in evidence.setups):
        return {}
    requests, calls, searches = evidence.requests, evidence.calls, evidence.searches

    def count(at: Ints) -> Ints:
        return np.bincount(requests.session[at], minlength=len(evidence.sessions))

    bridges = [setup.bridge for setup in evidence.setups]
    call_tools = {bridge.call for bridge in bridges if bridge}
    opaque = np.array([tool.name in call_tools for tool in evidence.tools], np.bool_)[calls.tool]
    inner = np.array([tool.bridged for tool in evidence.tools], np.bool_)[calls.tool]
    no_search = np.array([*(bool(bridge and not bridge.search) for bridge in bridges), False])[requests.setup]
    # A session's last request has no next one to carry a result.
    asked = evidence.bridge_searches & ~np.roll(requests.opens_session, -1)[searches.request]
    answered, unanswered = (count(searches.request[asked & (searches.answered == way)]) for way in (True, False))
    never_found = inner.sum() >= _FEWEST_CALLS and not np.isin(calls.tool[inner], evidence.found.tool).any()
    unfound = inner & ~np.array([tool.offered for tool in evidence.tools], np.bool_)[calls.tool]
    return {
        "calls": count(calls.request[opaque]) > count(calls.request[inner]),
        "search": count(calls.request[inner & no_search[calls.request]]) > 0,
        "results": unanswered > answered,
        "names": (answered > 0) & (count(calls.request[unfound]) > 0) & never_found,
    }


def with_searches_excused(evidence: Evidence) -> Evidence:
    """A search is not fruitless if the calls after it cannot be read, or if it loaded a bridge's own tools."""
    own = {name for setup in evidence.setups if setup.bridge for name in (setup.bridge.call, *setup.bridge.lookups)}
    if not own:
        return evidence
    searches, found = evidence.searches, evidence.found
    is_own = np.array([tool.name in own for tool in evidence.tools], np.bool_)[found.tool]
    judged = readable_sessions(evidence)[evidence.requests.session[searches.request]]
    judged &= np.bincount(found.search, is_own, len(judged)) == 0
    return replace(evidence, searches=replace(searches, fruitless=searches.fruitless & (judged | searches.empty)))


def readable_sessions(evidence: Evidence) -> Flags:
    readable: Flags = ~np.any([np.zeros(len(evidence.sessions), np.bool_), *unread_sessions(evidence).values()], axis=0)
    return readable
