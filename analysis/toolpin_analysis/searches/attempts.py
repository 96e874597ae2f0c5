"""What each search was an attempt at: the tool that the model went on to call, and whether it had to try again."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.passes import PassTable
from toolpin_analysis.link import columns
from toolpin_analysis.link.searches import deferred_share
from toolpin_analysis.model.evidence import Evidence, Flags, Ints

_RECURRING = 5
_MOST_RETRIES = 2


@dataclass(frozen=True)
class Attempts:
    """By search. A run is the searches of a session with no call between them."""

    session: Ints
    run: Ints
    retried: Flags  # a later search of its run found a tool that was needed
    success: Ints  # the last search of its run that found such a tool, or -1
    sought: Ints  # the tool that it led to, itself or through a retry, or -1
    returned_sought: Flags


def trace_attempts(evidence: Evidence, passes: PassTable) -> Attempts:
    searches, found = evidence.searches, evidence.found
    session = evidence.requests.session[searches.request]
    calls_before = np.searchsorted(np.sort(passes.of_call), passes.of_search)
    starts_run = (np.diff(calls_before, prepend=-1) != 0) | (np.diff(session, prepend=-1) != 0)
    run = np.cumsum(starts_run) - 1
    own = _first_called(evidence, session)
    useful = np.flatnonzero(own >= 0)
    last_useful = np.full(len(run), -1)
    np.maximum.at(last_useful, run[useful], useful)
    success = last_useful[run]
    # Searches sent side by side are one attempt.
    attempt = np.cumsum(searches.round_trip | starts_run)
    retried = searches.round_trip & (success >= 0) & (attempt < attempt[success])
    next_useful = columns.pick(useful, np.searchsorted(useful, np.arange(len(run))))
    sought = np.select(
        [own >= 0, retried], [own, columns.pick(own, next_useful)], _called_unfound(evidence, session, calls_before)
    )
    # After several failures in a row the model is casting about, and the early ones say little of what it ends with.
    last_of_run = np.searchsorted(run, run, side="right") - 1
    sought[(own < 0) & (attempt[np.where(retried, next_useful, last_of_run)] - attempt > _MOST_RETRIES)] = -1
    dead = _dead_ends(evidence, retried, sought)
    sought[dead] = -1
    returned = (np.bincount(found.search, found.tool == sought[found.search], len(run)) > 0) & (sought >= 0)
    return Attempts(session, run, retried & ~dead, success, sought, returned)


def _first_called(evidence: Evidence, session: Ints) -> Ints:
    """By search: of the needed tools that it returned, the one that was called first."""
    found = evidence.found
    search, tool = found.search[found.needed], found.tool[found.needed]
    call = evidence.first_call_of(session[search], tool)
    order = np.argsort(call, kind="stable")
    return columns.pick(tool[order], columns.lookup(search[order], np.arange(len(session))))


def _called_unfound(evidence: Evidence, session: Ints, next_call: Ints) -> Ints:
    """By search: the tool of the next call, where the model called a deferred one that no search gave it."""
    calls, found, requests = evidence.calls, evidence.found, evidence.requests
    was_found = np.isin(np.arange(len(calls.tool)), evidence.first_call_of(session[found.search], found.tool))
    unfound = evidence.first_calls & (calls.failed != 1) & ~was_found
    unfound &= deferred_share(evidence.setups, requests.setup[calls.request], calls.tool) > 0
    follows = np.append(unfound, False)[next_call] & (
        columns.pick(requests.session[calls.request], next_call) == session
    )
    return np.where(follows, columns.pick(calls.tool, next_call), -1)


def _dead_ends(evidence: Evidence, retried: Flags, sought: Ints) -> Flags:
    """A query that keeps failing, and seldom leads on to the same tool, was not an attempt at what came next."""
    searches = evidence.searches
    failures = Counter(query for query in searches.query[searches.fruitless] if query)
    led_to = Counter(zip(searches.query[retried], sought[retried].tolist(), strict=True))
    aimed = {query for (query, _), times in led_to.items() if 2 * times >= failures[query]}
    aimless = {query for query, times in failures.items() if times >= _RECURRING and query not in aimed}
    dead = np.zeros_like(retried)
    dead[retried] = [query in aimless for query in searches.query[retried]]
    return dead & searches.fruitless
