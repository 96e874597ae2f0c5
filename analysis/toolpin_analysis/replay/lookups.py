"""The searches that a plan may keep, remove or add."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.search_rates import SearchRates
from toolpin_analysis.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.link import columns
from toolpin_analysis.link.searches import deferred_share


@dataclass(frozen=True)
class Lookups:
    """Each observed search, then one for each step that first used a tool which was loaded but could be deferred.

    Searches made together share a `trip`, the round trip that goes away only when they all do. An item is a tool
    that a lookup loads. Requests are numbered among those replayed.
    """

    request: Ints
    observed: Flags
    own_request: Flags  # client-side and observed: its results reach the next request
    trip: Ints  # -1 for a search beside a call
    output: Floats  # tokens written to make it
    retried_by: Ints  # the first fruitful lookup from this one on with no call between, else itself
    item_lookup: Ints
    item_tool: Ints
    item_needed: Flags
    trip_lookup: Ints  # the first of each trip
    trip_seconds: Floats  # NaN unless measured


def make_lookups(evidence: Evidence, search_rates: SearchRates, pinnable: Flags, replayed: Flags) -> Lookups:
    """`replayed` picks whole sessions, by request."""
    searches, found = evidence.searches, evidence.found
    step_request, step, step_tool = _first_uses_of_loaded_tools(evidence, pinnable, replayed)
    seen = np.flatnonzero(replayed[searches.request])
    items = found.new & replayed[searches.request[found.search]]
    request = np.concatenate([searches.request[seen], step_request])
    observed = np.arange(len(request)) < len(seen)

    def padded(values: np.ndarray, added: float) -> np.ndarray:
        return np.concatenate([values[seen], np.full(len(step_request), added, values.dtype)])

    own_request, opens_trip = padded(~searches.server_side, False), padded(searches.round_trip, True)
    trip_lookup = np.flatnonzero(opens_trip)
    kind = request * 4 + own_request * 2 + observed
    trip = columns.latest_match(kind[trip_lookup], trip_lookup, kind, np.arange(len(request)))
    # All that a search-only request wrote goes with it.
    written = evidence.requests.output[request]
    sharing = np.append(np.bincount(trip[trip >= 0], minlength=len(trip_lookup)), 1)[trip]
    whole_turn = own_request & (trip >= 0) & ~np.isnan(written)
    usual = np.where(observed, np.fmin(search_rates.output_tokens, written / 2), search_rates.output_tokens)
    return Lookups(
        request=(np.cumsum(replayed) - 1)[request],
        observed=observed,
        own_request=own_request,
        trip=trip,
        output=np.where(whole_turn, written / sharing, usual),
        retried_by=np.concatenate([np.searchsorted(seen, _retries(evidence)[seen]), np.flatnonzero(~observed)]),
        item_lookup=np.concatenate([np.searchsorted(seen, found.search[items]), len(seen) + step]),
        item_tool=np.concatenate([found.tool[items], step_tool]),
        item_needed=np.concatenate([found.needed[items], np.ones(len(step), np.bool_)]),
        trip_lookup=trip_lookup,
        trip_seconds=padded(searches.seconds, np.nan)[trip_lookup],
    )


def _retries(evidence: Evidence) -> Ints:
    requests, searches = evidence.requests, evidence.searches
    called = np.bincount(evidence.calls.request, minlength=len(requests.session)) > 0
    stretch = np.cumsum(requests.opens_session | np.roll(called, 1))[searches.request]
    own = np.arange(len(stretch))
    fruitful = np.flatnonzero(searches.answered & ~searches.fruitless)
    following = np.append(fruitful, -1)[np.searchsorted(fruitful, own)]
    return np.where((following >= 0) & (stretch[following] == stretch), following, own)


def _first_uses_of_loaded_tools(evidence: Evidence, pinnable: Flags, replayed: Flags) -> tuple[Ints, Ints, Ints]:
    """The requests of such steps; then, for each tool first used, its step and the tool."""
    calls, requests = evidence.calls, evidence.requests
    key = requests.session[calls.request] << 32 | calls.tool
    first = (columns.lookup(key, key) == np.arange(len(key))) & pinnable[calls.tool] & replayed[calls.request]
    request, tool = calls.request[first], calls.tool[first]
    deferred = deferred_share(evidence.setups, requests.setup[request], tool)
    # A call that failed because nothing had loaded its tool shows the same need, and is charged the search it lacked.
    found_at = np.concatenate([evidence.searches.request[evidence.found.search], evidence.preloaded[0]])
    found = requests.session[found_at] << 32 | np.concatenate([evidence.found.tool, evidence.preloaded[1]])
    unmet = (deferred == 1) & (calls.failed[first] == 1) & (columns.lookup(found, key[first]) < 0)
    needs = (deferred == 0) | unmet
    steps, step = np.unique(request[needs], return_inverse=True)
    return steps, step, tool[needs]
