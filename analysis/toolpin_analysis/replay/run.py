"""One replay of an agent's sessions under one plan."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.plans import Plan
from toolpin_analysis.replay.billing import Billing, Change
from toolpin_analysis.replay.lookups import make_lookups
from toolpin_analysis.replay.observed import observe
from toolpin_analysis.replay.prefix import Prefixes
from toolpin_analysis.replay.rewrites import without_rewrites

End = Literal["value", "low", "high"]
_FEW_REQUESTS = 0.02


@dataclass(frozen=True)
class Scenario:
    """Which end of its range each uncertain input takes."""

    sizes: End = "value"
    searches: End = "value"
    extra_tools: End = "value"
    retries_go: bool = False  # a fruitless search goes with the fruitful one that follows it


CENTRAL = Scenario()


@dataclass(frozen=True)
class Steps:
    """How the sessions go under a plan. By request, but for `weight` and `trips`."""

    change: Change
    weight: Floats  # by lookup: how many times it happens
    trips: Floats  # the same by round trip
    removed_turn: Flags
    requests: Floats  # 0 for a removed search turn; over 1 with search turns added before it
    in_context: Floats  # definition tokens
    definition_tokens: Floats  # the same, summed over `requests`


@dataclass(frozen=True)
class Run:
    """By session. Sessions that were not replayed hold zeros."""

    cost: Floats
    requests: Floats
    definition_tokens: Floats  # summed over requests
    first_prompt: Floats
    searches: Floats
    timed_seconds: Floats
    untimed_trips: Floats
    added_searches: Floats  # those of `searches` that were not observed


class Replay:
    def __init__(self, evidence: Evidence, estimates: Estimates, pinnable: Flags, sessions: Flags) -> None:
        sizes, search_rates, prices = estimates.sizes, estimates.search_rates, estimates.prices
        self.sizes, self.search_rates, self.pinnable, self.sessions = sizes, search_rates, pinnable, sessions
        replayed = sessions[evidence.requests.session]
        whole = observe(evidence, sizes)
        self.observed = observed = whole.take(replayed)
        self.lookups = lookups = make_lookups(evidence, search_rates, pinnable, replayed)
        self.prefixes = Prefixes(evidence, sizes, pinnable)
        self._billing = self._search_billing = Billing(observed, prices)
        if (searching := without_rewrites(evidence, whole, pinnable)) is not whole:
            self._search_billing = Billing(searching.take(replayed), prices)
        self.layout: Ints = self.prefixes.of_setup[observed.setup]
        self.hosted_search_rereads = evidence.profile.api.search_rereads
        self.closes: Flags = np.roll(observed.opens, -1)
        # A client-side search's results are first sent in the next request, if there is one.
        self.arrives: Ints = lookups.request + (lookups.own_request & ~self.closes[lookups.request])
        self.delivered: Flags = ~(lookups.own_request & self.closes[lookups.request])
        self._opening = np.flatnonzero(observed.opens)
        self._session_start: Ints = self._opening[np.cumsum(observed.opens) - 1]
        self._lookup_session = observed.session[lookups.request]
        self.has_need = self._per_lookup(lookups.item_needed) > 0
        self._has_retries = bool((lookups.retried_by != np.arange(len(lookups.request))).any())
        self._first_prompt_row = self._first_served()
        self._runs: dict[tuple[Plan | None, Scenario], Run] = {}

    def run(self, plan: Plan | None, scenario: Scenario = CENTRAL) -> Run:
        """With no plan, the sessions as they were."""
        if scenario.retries_go and not (self._has_retries and plan and plan.pins):
            scenario = replace(scenario, retries_go=False)
        key = (plan, scenario)
        if key not in self._runs:
            self._runs[key] = self._run(*key)
        return self._runs[key]

    def billing(self, plan: Plan | None) -> Billing:
        return self._search_billing if plan and plan.search else self._billing

    def steps(self, plan: Plan | None, scenario: Scenario = CENTRAL) -> Steps:
        lookups = self.lookups
        tokens = self._tokens(scenario)
        item_tokens = tokens[lookups.item_tool]
        was_prefix = self.prefixes.observed(tokens)
        was_found = self._per_lookup(item_tokens) * lookups.observed
        if plan is None:
            prefix, weight, found = was_prefix, lookups.observed.astype(np.float64), was_found
        else:
            pinned = np.zeros(len(tokens), np.bool_)
            pinned[list(plan.pins)] = True
            deferred = ~(pinned & self.pinnable)[lookups.item_tool] & plan.search
            alive = plan.search & ((self._per_lookup(deferred & lookups.item_needed) > 0) | ~self.has_need)
            if scenario.retries_go:
                alive &= alive[lookups.retried_by]
            prefix, weight = self.prefixes.under(plan, pinned, tokens), self._weights(alive, scenario.searches)
            if scenario.searches == "high" and plan.search and self.search_rates.dead_ends:
                weight += self._dead_ends(weight - alive)
            found = self._per_lookup(item_tokens * deferred) * alive + self.extra_tokens(scenario) * weight

        trips = np.zeros(len(lookups.trip_lookup) + 1)
        np.maximum.at(trips, lookups.trip, weight)
        trips = trips[:-1]
        removed, added_passes, added_turns = self._turns(trips)
        more = weight - lookups.observed
        new_input = self._per_request(
            self.arrives, (found - was_found + more * self.sizes.search_text) * self.delivered
        )
        change = Change(
            prefix=(prefix - was_prefix)[self.layout],
            history=self.so_far(new_input) - new_input,
            new_input=new_input,
            output=self._per_request(lookups.request, more * lookups.output),
            passes=added_passes,
            follows_removed_turn=np.roll(removed & ~self.closes, 1),
        )
        arriving = self._per_request(self.arrives, found * self.delivered)
        in_context = (prefix[self.layout] + self.so_far(arriving)) * (self.observed.setup >= 0)
        requests = (self.observed.served & ~removed) + added_turns
        return Steps(
            change, weight, trips, removed, requests, in_context, in_context * requests - arriving * added_turns
        )

    def rates_differ(self, *plans: Plan) -> bool:
        """Whether the cache minimum or a price tier makes some request's rates differ between the plans."""
        first, *others = (self.billing(plan).rates_after(self.steps(plan).change) for plan in plans)
        return any(np.mean(first.prefix != other.prefix) > _FEW_REQUESTS for other in others)

    def requests_left(self, steps: Steps) -> Floats:
        """By request: how many the session makes from this one on."""
        made = self.so_far(steps.requests)
        return self._per_session(self.observed.session, steps.requests)[self.observed.session] - made + steps.requests

    def _run(self, plan: Plan | None, scenario: Scenario) -> Run:
        lookups, observed, steps = self.lookups, self.observed, self.steps(plan, scenario)
        cost = self.billing(plan).cost(steps.change)
        cost[steps.removed_turn & self.closes] = 0
        trip_session = self._lookup_session[lookups.trip_lookup]
        first_prompt = np.full(len(self.sessions), np.nan)
        row = self._first_prompt_row
        first_prompt[observed.session[row]] = observed.context[row] + steps.change.prefix[row]
        return Run(
            cost=self._per_session(observed.session, cost),
            requests=self._per_session(observed.session, steps.requests),
            definition_tokens=self._per_session(observed.session, steps.definition_tokens),
            first_prompt=first_prompt,
            searches=self._per_session(self._lookup_session, steps.weight),
            timed_seconds=self._per_session(trip_session, np.nan_to_num(lookups.trip_seconds) * steps.trips),
            untimed_trips=self._per_session(trip_session, np.isnan(lookups.trip_seconds) * steps.trips),
            added_searches=self._per_session(self._lookup_session, steps.weight * ~lookups.observed),
        )

    def _tokens(self, scenario: Scenario) -> Floats:
        return {"value": self.sizes.tokens, "low": self.sizes.low, "high": self.sizes.high}[scenario.sizes]

    def extra_tokens(self, scenario: Scenario) -> Floats:
        """By lookup: the other results of a search that was not observed. A session cannot load more than exists."""
        added = ~self.lookups.observed
        if not added.any():
            return np.zeros(len(added))
        tokens = self._tokens(scenario)
        total, count = (each[self.layout[self.lookups.request]] for each in self.prefixes.deferrable(tokens))
        session = self._lookup_session
        used = self._per_session(session, self._per_lookup(tokens[self.lookups.item_tool]))[session]
        room = np.maximum(total - used, 0) / np.maximum(self._per_session(session, added)[session], 1)
        extra: Floats = np.minimum(
            getattr(self.search_rates.extra_tools, scenario.extra_tools) * total / np.maximum(count, 1), room
        )
        return extra * added

    def _weights(self, alive: Flags, end: End) -> Floats:
        """How many times each lookup happens."""
        observed, per_step = self.lookups.observed, getattr(self.search_rates.per_step, end)
        weight = np.where(observed, 1.0, per_step) * alive.astype(np.float64)
        if per_step < 1:
            # However many tools one search may bring, a session that needs any searches at least once.
            session = self._lookup_session
            fruitful = self._per_session(session, weight * self.has_need)[session]
            steps = self._per_session(session, alive & ~observed)[session]
            weight += (alive & ~observed) * np.maximum(1 - fruitful, 0) / np.maximum(steps, 1)
        return weight

    def _dead_ends(self, fruitless: Floats) -> Floats:
        """By lookup: what a session's first must gain to make up the fruitless searches that no pin removes."""
        session = self._lookup_session
        lacking = np.maximum(self.search_rates.dead_ends - self._per_session(session, fruitless)[session], 0)
        return np.where(np.diff(session, prepend=-1) != 0, lacking, 0)

    def _turns(self, trips: Floats) -> tuple[Flags, Floats, Floats]:
        """By request: whether it was a search turn that is gone, the passes it gains, and the turns added before it."""
        lookups = self.lookups
        first = lookups.trip_lookup
        request, own, observed = lookups.request[first], lookups.own_request[first], lookups.observed[first]
        removed = self._per_request(request, own & (trips == 0)) > 0
        added_turn = ~observed & (not self.search_rates.server_side)
        rereads = added_turn | (~own & self.hosted_search_rereads)
        return (
            removed,
            self._per_request(request, (trips - observed) * rereads),
            self._per_request(request, trips * added_turn),
        )

    def _first_served(self) -> Ints:
        served = np.flatnonzero(self.observed.served)
        return served[np.unique(self.observed.session[served], return_index=True)[1]]

    def so_far(self, values: Floats) -> Floats:
        """Running totals within each session."""
        running: Floats = np.cumsum(values)
        return running - (running - values)[self._session_start]

    def _per_lookup(self, values: Floats | Flags) -> Floats:
        return _sums(self.lookups.item_lookup, values, len(self.lookups.request))

    def _per_request(self, request: Ints, values: Floats | Flags) -> Floats:
        return _sums(request, values, len(self.layout))

    def _per_session(self, session: Ints, values: Floats | Flags) -> Floats:
        return _sums(session, values, len(self.sessions))


def _sums(index: Ints, values: Floats | Flags, length: int) -> Floats:
    return np.bincount(index, values, length).astype(np.float64, copy=False)
