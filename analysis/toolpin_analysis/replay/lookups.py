"""The searches that a plan may keep, remove or add."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.estimate.passes import PassTable
from toolpin_analysis.link import columns
from toolpin_analysis.link.searches import deferred_share
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.replay.observed import Observed


@dataclass(frozen=True)
class Lookups:
    """Each observed search, then one for each step that first used a tool which was loaded but could be deferred.

    Searches made together share a `trip`, the round trip that goes away only when they all do. An item is a tool
    that a lookup loads. Passes are numbered among those replayed.
    """

    search: Ints  # of the observed ones, which come first: into Evidence.searches
    made_in: Ints  # the pass
    observed: Flags
    own_pass: Flags  # the pass did nothing else, and goes with its trip
    arrives_later: Flags  # its results are first sent in the next pass
    trip: Ints  # -1 for a search beside a call
    output: Floats  # tokens written to make it
    retried_by: Ints  # the first fruitful lookup from this one on with no call between, else itself
    item_lookup: Ints
    item_tool: Ints
    item_needed: Flags
    item_new: Flags  # false for a tool that was looked up again, which adds no definition
    as_text: Flags  # a bridge answered it, so each of its items is billed, however often it came before
    trip_lookup: Ints  # the first of each trip
    trip_seconds: Floats  # NaN unless measured

    def take(self, passes: Flags) -> "Lookups":
        """The lookups of some whole sessions, which are picked by pass."""
        if passes.all():
            return self
        kept = passes[self.made_in]
        items, trips, number = kept[self.item_lookup], kept[self.trip_lookup], np.cumsum(kept) - 1
        return Lookups(
            search=self.search[kept[self.observed]],
            made_in=(np.cumsum(passes) - 1)[self.made_in[kept]],
            observed=self.observed[kept],
            own_pass=self.own_pass[kept],
            arrives_later=self.arrives_later[kept],
            trip=columns.pick(np.cumsum(trips) - 1, self.trip[kept]),
            output=self.output[kept],
            retried_by=number[self.retried_by[kept]],
            item_lookup=number[self.item_lookup[items]],
            item_tool=self.item_tool[items],
            item_needed=self.item_needed[items],
            item_new=self.item_new[items],
            as_text=self.as_text[kept],
            trip_lookup=number[self.trip_lookup[trips]],
            trip_seconds=self.trip_seconds[trips],
        )


def make_lookups(evidence: Evidence, estimates: Estimates, deferrable: Flags, whole: Observed) -> Lookups:
    searches, found, passes = evidence.searches, evidence.found, estimates.passes
    call = _first_uses_of_loaded_tools(evidence, deferrable)
    step_pass, step = np.unique(passes.of_call[call], return_inverse=True)
    seen = np.arange(len(searches.request))
    items = found.new | found.needed | evidence.bridge_searches[found.search]
    made_in = np.concatenate([passes.of_search, step_pass])
    observed = np.arange(len(made_in)) < len(seen)

    def padded(values: np.ndarray, added: float) -> np.ndarray:
        return np.concatenate([values, np.full(len(step_pass), added, values.dtype)])

    on_client, trip_lookup = padded(~searches.server_side, False), np.flatnonzero(padded(searches.round_trip, True))
    kind = made_in * 4 + on_client * 2 + observed
    trip = columns.latest_match(kind[trip_lookup], trip_lookup, kind, np.arange(len(made_in)))
    own_pass = observed & (trip >= 0) & (on_client | passes.only_searched[made_in])
    written = np.where(np.isnan(evidence.requests.output[passes.request[made_in]]), np.nan, whole.output[made_in])
    sharing = np.append(np.bincount(trip[trip >= 0], minlength=len(trip_lookup)), 1)[trip]
    usual = np.fmin(estimates.search_rates.output_tokens, np.where(observed, written / 2, np.nan))
    # All that a short pass wrote goes with it. A longer one also thought, and would do so with a pin too.
    only_query = own_pass & (written / sharing <= priors.SHORT_TURN_TOKENS.value)
    return Lookups(
        search=seen,
        made_in=made_in,
        observed=observed,
        own_pass=own_pass,
        arrives_later=on_client | own_pass | (observed & passes.ran_call[made_in] & whole.search_rereads[made_in]),
        trip=trip,
        output=np.where(only_query, written / sharing, usual),
        retried_by=np.concatenate([_retries(evidence, passes), np.flatnonzero(~observed)]),
        item_lookup=np.concatenate([found.search[items], len(seen) + step]),
        item_tool=np.concatenate([found.tool[items], evidence.calls.tool[call]]),
        item_needed=np.concatenate([found.needed[items], np.ones(len(step), np.bool_)]),
        item_new=np.concatenate([found.new[items], np.ones(len(step), np.bool_)]),
        as_text=padded(evidence.bridge_searches, False),
        trip_lookup=trip_lookup,
        trip_seconds=padded(searches.seconds, np.nan)[trip_lookup],
    )


def _retries(evidence: Evidence, passes: PassTable) -> Ints:
    session, searches = evidence.requests.session[passes.request], evidence.searches
    called = np.bincount(passes.of_call, minlength=len(session)) > 0
    stretch = np.cumsum((np.diff(session, prepend=-1) != 0) | np.roll(called, 1))[passes.of_search]
    own = np.arange(len(stretch))
    fruitful = np.flatnonzero(searches.answered & ~searches.fruitless)
    following = np.append(fruitful, -1)[np.searchsorted(fruitful, own)]
    return np.where((following >= 0) & (stretch[following] == stretch), following, own)


def _first_uses_of_loaded_tools(evidence: Evidence, deferrable: Flags) -> Ints:
    """Into Evidence.calls."""
    calls, requests = evidence.calls, evidence.requests
    first = np.flatnonzero(evidence.first_calls & deferrable[calls.tool])
    request, tool = calls.request[first], calls.tool[first]
    deferred = deferred_share(evidence.setups, requests.setup[request], tool)
    # A call that failed because nothing had loaded its tool shows the same need, and is charged the search it lacked.
    found_at = np.concatenate([evidence.searches.request[evidence.found.search], evidence.preloaded[0]])
    found_tool = np.concatenate([evidence.found.tool, evidence.preloaded[1]])
    loaded = np.isin(first, evidence.first_call_of(requests.session[found_at], found_tool))
    uses: Ints = first[(deferred == 0) | ((deferred == 1) & (calls.failed[first] == 1) & ~loaded)]
    return uses
