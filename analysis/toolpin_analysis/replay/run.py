"""One replay of an agent's sessions under one plan: what it would load, how that changes each pass, and the totals."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.estimate.search_rates import NAMESPACE_EXTRA_TOOLS
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, Texts
from toolpin_analysis.model.figure import End
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.replay.billing import Billing, Change
from toolpin_analysis.replay.lookups import Lookups, make_lookups
from toolpin_analysis.replay.observed import Observed, observe
from toolpin_analysis.replay.prefix import Prefixes
from toolpin_analysis.replay.rewrites import without_rewrites
from toolpin_analysis.replay.scenarios import CENTRAL, Scenario
from toolpin_analysis.replay.separate_prefixes import SeparatePrefixes

_MOST_FOUND = 0.9  # of a prompt: it must have had something in it before the search
_KEPT_PATTERNS = 4  # of searches; a plan's scenarios share one, and two plans are compared at a time


@dataclass(frozen=True)
class Loading:
    """How definitions get into context."""

    prefix: Floats  # by layout: tokens up front
    times: Floats  # by lookup: how often it happens
    found: Floats  # by lookup: the tokens that it loads
    searches: bool = False  # as a plan that keeps the tool list fixed, and so the cache
    bridge_added: bool = False  # the application makes the searches that it adds, each in a request of its own
    of_task: Floats | float = 0  # by pass: what the pins of its own task add to the tokens up front


@dataclass(frozen=True, eq=False)
class Replayed:
    """By session. Sessions that were not replayed hold zeros."""

    cost: Floats
    requests: Floats  # with each pass that follows a call which the provider ran
    definition_tokens: Floats  # summed over those
    first_prompt: Floats
    searches: Floats
    timed_seconds: Floats
    untimed_trips: Floats
    added_searches: Floats  # those of `searches` that were not observed


class _Searching(NamedTuple):
    """What follows from how often each lookup happens, whatever it loads. By pass, but for `totals`."""

    text: Floats  # tokens of searches and their results that are first sent, against what was observed
    output: Floats
    added_passes: Floats
    added_turns: Floats  # those of `added_passes` that are requests
    follows_removed: Flags
    billed: Flags
    requests: Floats
    totals: dict[str, Floats]  # fields of a Replayed


class Replay:
    def __init__(self, evidence: Evidence, estimates: Estimates, pinnable: Flags, sessions: Flags) -> None:
        self.sizes, self._rates, self._pinnable = estimates.sizes, estimates.search_rates, pinnable
        self._evidence, self._estimates, self.tasks = evidence, estimates, evidence.sessions.task
        self.deferral_leaves_text = evidence.profile.leaves_visible != "nothing"
        self.prefixes = Prefixes(evidence, self.sizes, pinnable)
        self._bridged = np.array([tool.bridged for tool in evidence.tools], np.bool_) & estimates.behind_bridge
        self._has_stubs = bool(self.sizes.flat.any())
        whole = observe(evidence, estimates)
        self._separate_prefixes = cache(partial(SeparatePrefixes, evidence, estimates, whole, self.prefixes.of_setup))
        self._variants: dict[Plan, Ints] = {}
        self._take(sessions, whole, make_lookups(evidence, estimates, self.prefixes.deferrable, whole))

    def among(self, sessions: Flags) -> "Replay":
        """One that replays only these of its sessions, in a matching share of the time."""
        other = copy(self)
        other._take(self.sessions & sessions, self.observed, self.lookups)
        return other

    def _take(self, sessions: Flags, observed: Observed, lookups: Lookups) -> None:
        evidence, estimates, replayed = self._evidence, self._estimates, sessions[observed.session]
        self.sessions: Flags = sessions
        self.observed: Observed = observed.take(replayed)
        self.lookups: Lookups = lookups.take(replayed)
        observed, lookups = self.observed, self.lookups
        for_bridged = self.per_lookup(self._bridged[lookups.item_tool]) > 0
        self._bridge_lookups = np.where(lookups.observed, lookups.as_text & estimates.behind_bridge, for_bridged)
        self._billing = self._search_billing = Billing(observed, estimates.prices)
        if (searching := without_rewrites(evidence, observed, self._pinnable)) is not observed:
            self._search_billing = Billing(searching, estimates.prices)
        self.layout: Ints = self.prefixes.of_setup[observed.setup]
        self.lookup_session: Ints = observed.session[lookups.made_in]
        self.has_need: Flags = self.per_lookup(lookups.item_needed) > 0
        self._closes: Flags = np.roll(observed.opens, -1)
        # Results that come after their pass are first sent in the next, if there is one.
        self._delivered = ~(lookups.arrives_later & self._closes[lookups.made_in])
        self._arrives = lookups.made_in + (lookups.arrives_later & self._delivered)
        self._session_start: Ints = np.flatnonzero(observed.opens)[np.cumsum(observed.opens) - 1]
        self._has_retries = bool((lookups.retried_by != np.arange(len(lookups.made_in))).any())
        self._used_unsearched = frozenset(lookups.item_tool[~lookups.observed[lookups.item_lookup]].tolist())
        working = np.flatnonzero(observed.works)
        self.first_passes: Ints = working[np.diff(observed.session[working], prepend=-1) != 0]
        # Where a search starts no new pass, what it adds is billed with the prompt that came before it.
        self.searches_within: Floats = self._arriving(lookups.observed.astype(np.float64))[self.first_passes]
        self._runs: dict[tuple[Plan | None, Scenario], Replayed] = {}
        self._as_observed: dict[tuple[End, End], Loading] = {}
        self._patterns: dict[tuple[bytes, bool], _Searching] = {}
        self._unseen_results: dict[tuple[End, End, bool, str | None], Floats] = {}

    def run(self, plan: Plan | None, scenario: Scenario = CENTRAL) -> Replayed:
        """With no plan, the sessions as they were."""
        if known := self._runs.get((plan, scenario)):
            return known
        if (plainer := self._as_it_matters(plan, scenario)) != scenario:
            run = self.run(plan, plainer)
        elif plan and plan.by_task:
            run = self._by_task(plan, scenario)
        else:
            run = self.play(self.loading(plan, scenario), scenario)
        self._runs[plan, scenario] = run
        return run

    def with_tasks(self, tasks: Texts) -> "Replay":
        """As if its sessions had these labels."""
        other = copy(self)
        other.tasks, other._variants = tasks, {}
        other._runs = {key: run for key, run in self._runs.items() if not (key[0] and key[0].by_task)}
        return other

    def _by_task(self, plan: Plan, scenario: Scenario) -> Replayed:
        """Each session is as under its own task's pins, and pays for the cached prefix that it no longer shares."""
        run = self.play(self.loading(plan, scenario), scenario)
        added = np.nan_to_num(run.first_prompt - self.run(None, scenario).first_prompt)
        unshared = self._separate_prefixes().cost(self._variant_of(plan), added)
        return replace(run, cost=run.cost + unshared * self.sessions)

    def _variant_of(self, plan: Plan) -> Ints:
        if plan not in self._variants:
            self._variants[plan] = plan.variant_of(self.tasks)
        return self._variants[plan]

    def _as_it_matters(self, plan: Plan | None, scenario: Scenario) -> Scenario:
        """An input that cannot move this plan's run takes its central value, so that the run is played only once."""
        guesses = (scenario.searches, scenario.extra_tools) != ("value", "value") and self._guesses_searches(plan)
        return Scenario(
            sizes=scenario.sizes,
            stubs=scenario.stubs if self._has_stubs else "value",
            searches=scenario.searches if guesses else "value",
            extra_tools=scenario.extra_tools if guesses else "value",
            retries_go=scenario.retries_go and self._has_retries and bool(plan and (plan.pins or plan.by_task)),
        )

    def _guesses_searches(self, plan: Plan | None) -> bool:
        if plan is None or not plan.search:
            return False
        newly_deferred = not all(pins >= self._used_unsearched for pins in (plan.pins, *plan.task_pins.values()))
        return bool(newly_deferred or plan.namespaces or self._rates.dead_ends)

    def loading(self, plan: Plan | None, scenario: Scenario = CENTRAL) -> Loading:
        lookups, tokens = self.lookups, self.sizes.tokens_at(scenario.sizes)
        if plan is None:
            if (ends := (scenario.sizes, scenario.stubs)) not in self._as_observed:
                self._as_observed[ends] = self.loading_of_sizes(tokens, scenario.stubs)
            return self._as_observed[ends]
        variants = plan.variants if plan.by_task else [plan]
        pinned = np.zeros((len(variants), len(tokens)), np.bool_)
        for flags, each in zip(pinned, variants, strict=True):
            flags[list(each.pins)] = True
        of_item = self._variant_of(plan)[self.lookup_session[lookups.item_lookup]] if plan.by_task else 0
        deferred = ~(pinned & self._pinnable)[of_item, lookups.item_tool] & plan.search
        alive = plan.search & ((self.per_lookup(deferred & lookups.item_needed) > 0) | ~self.has_need)
        if scenario.retries_go:
            alive &= alive[lookups.retried_by]
        times = self._times(alive, scenario.searches)
        if scenario.searches == "high" and plan.search and self._rates.dead_ends:
            times += self._dead_ends(times - alive)
        as_text = self._bridge_lookups if plan.through is None else np.full(len(alive), plan.through == "bridge")
        found = self._found(tokens, deferred & lookups.item_new, as_text) * alive
        if (key := (scenario.sizes, scenario.extra_tools, plan.namespaces, plan.through)) not in self._unseen_results:
            self._unseen_results[key] = self._other_results(plan, tokens, scenario.extra_tools)
        found += self._unseen_results[key] * times
        visible = self._visible(plan, tokens, scenario.stubs)
        prefixes = np.array([self.prefixes.under(plan, flags, tokens, visible) for flags in pinned])
        loading = Loading(prefixes[0], times, found, plan.search, plan.through == "bridge")
        if not plan.by_task:
            return loading
        of_pass = self._variant_of(plan)[self.observed.session]
        return replace(loading, of_task=(prefixes - prefixes[0])[of_pass, self.layout])

    def _found(self, tokens: Floats, loads: Flags, as_text: Flags) -> Floats:
        """By lookup. A provider loads a definition once, but a bridge's result is text that repeats all its tools."""
        tool = self.lookups.item_tool
        found = self.per_lookup(tokens[tool] * loads)
        return np.where(as_text, self.per_lookup(self.sizes.text_at(tokens)[tool]), found) if as_text.any() else found

    def _visible(self, plan: Plan, tokens: Floats, stubs: End) -> Floats:
        if plan.through == "bridge":
            return np.zeros(len(tokens))
        visible = self.sizes.visible_at(tokens, stubs, plan.namespaces)
        if plan.through == "provider" and self.deferral_leaves_text:
            return np.where(self._bridged, self.sizes.in_namespace, visible)
        return visible

    def loading_of_sizes(self, tokens: Floats, stubs: End = "value") -> Loading:
        """As observed, if the tools have these sizes."""
        lookups = self.lookups
        found = self._found(tokens, lookups.item_new, lookups.as_text) * lookups.observed
        return Loading(self.prefixes.observed(tokens, stubs), lookups.observed.astype(np.float64), found)

    def play(self, loading: Loading, scenario: Scenario = CENTRAL) -> Replayed:
        observed, was, searching = self.observed, self.loading(None, scenario), self._searching(loading)
        new_input = self._arriving(loading.found - was.found) + searching.text
        # No estimate may take more from a prompt than it held.
        prefix = np.fmax((loading.prefix - was.prefix)[self.layout] + loading.of_task, -observed.length)
        change = Change(
            prefix=prefix,
            history=self._earlier(new_input),
            new_input=new_input,
            output=searching.output,
            added_passes=searching.added_passes,
            follows_removed=searching.follows_removed,
        )
        cost = (self._search_billing if loading.searches else self._billing).cost(change) * searching.billed

        arriving = self._arriving(loading.found)
        up_front = loading.prefix[self.layout] + loading.of_task
        in_context = (up_front + self._earlier(arriving) + arriving) * (observed.setup >= 0)
        first_prompt, opening = np.full(len(self.sessions), np.nan), self.first_passes
        length = observed.length[opening] + prefix[opening]
        if self.searches_within.any():
            results = self._arriving(was.found)[opening] + self.searches_within * self.sizes.search_text
            length -= np.minimum(results, _MOST_FOUND * observed.length[opening])
        first_prompt[observed.session[opening]] = length
        return Replayed(
            cost=np.maximum(self._over_passes(cost), 0),
            definition_tokens=self._over_passes(in_context * searching.requests - arriving * searching.added_turns),
            first_prompt=first_prompt,
            **searching.totals,
        )

    def _searching(self, loading: Loading) -> _Searching:
        times, on_client = loading.times, loading.bridge_added or not self._rates.server_side
        known = self._patterns.pop(key := (times.tobytes(), on_client), None) or self._trace_searches(times, on_client)
        self._patterns = dict([*self._patterns.items(), (key, known)][-_KEPT_PATTERNS:])
        return known

    def _trace_searches(self, times: Floats, on_client: bool) -> _Searching:
        lookups, observed = self.lookups, self.observed
        trips = np.zeros(len(lookups.trip_lookup) + 1)
        np.maximum.at(trips, lookups.trip, times)
        trips, first = trips[:-1], lookups.trip_lookup
        trip_pass, trip_session = lookups.made_in[first], self.lookup_session[first]
        removed = np.zeros(len(self.layout), np.bool_)
        removed[trip_pass[lookups.own_pass[first] & (trips == 0)]] = True
        more = times - lookups.observed
        rereads = ~lookups.observed[first] & (observed.search_rereads[trip_pass] | on_client)
        added_passes = self._per_pass(trip_pass, trips * rereads)
        requests = (observed.takes_context & ~removed) + added_passes * on_client
        untimed = np.isnan(lookups.trip_seconds)
        return _Searching(
            text=self._arriving(more * self.sizes.search_text),
            output=self._per_pass(lookups.made_in, more * lookups.output),
            added_passes=added_passes,
            added_turns=added_passes * on_client,
            follows_removed=np.append(False, (removed & ~self._closes)[:-1]),
            billed=~(removed & self._closes),
            requests=requests,
            totals={
                "requests": self._over_passes(requests),
                "searches": self.per_session(self.lookup_session, times),
                "timed_seconds": self.per_session(trip_session, np.where(untimed, 0, lookups.trip_seconds * trips)),
                "untimed_trips": self.per_session(trip_session, untimed * trips),
                "added_searches": self.per_session(self.lookup_session, times * ~lookups.observed),
            },
        )

    def _other_results(self, plan: Plan, tokens: Floats, end: End) -> Floats:
        """By lookup: what it loads that the log cannot show. A session cannot load more than exists."""
        lookups, session = self.lookups, self.lookup_session
        extra_tools = self._rates.extra_tools
        if plan.through == "bridge":
            extra_tools, tokens = priors.BRIDGE_EXTRA_TOOLS.figure(), self.sizes.text_at(tokens)
        tools = getattr(extra_tools, end) * ~lookups.observed
        if plan.namespaces:
            # What an observed search loaded beside its first tool is part of that already.
            beside = np.maximum(self.per_lookup(lookups.item_new) - 1, 0) * lookups.observed
            of_namespace = np.maximum(getattr(NAMESPACE_EXTRA_TOOLS, end) - beside, 0)
            tools = np.where(self.per_lookup(self.sizes.flat[lookups.item_tool]), of_namespace, tools)
        if not tools.any():
            return np.zeros(len(tools))
        total, count = (each[self.layout[lookups.made_in]] for each in self.prefixes.pinnable_totals(tokens))
        used = self.per_session(session, self.per_lookup(tokens[lookups.item_tool]))[session]
        room = np.maximum(total - used, 0) / np.maximum(self.per_session(session, tools > 0)[session], 1)
        extra: Floats = np.minimum(tools * total / np.maximum(count, 1), room)
        return extra

    def _times(self, alive: Flags, end: End) -> Floats:
        observed, per_step = self.lookups.observed, getattr(self._rates.per_step, end)
        times = np.where(observed, 1.0, per_step) * alive.astype(np.float64)
        if per_step < 1:
            # However many tools one search may bring, a session that needs any searches at least once.
            session = self.lookup_session
            fruitful = self.per_session(session, times * self.has_need)[session]
            steps = self.per_session(session, alive & ~observed)[session]
            times += (alive & ~observed) * np.maximum(1 - fruitful, 0) / np.maximum(steps, 1)
        return times

    def _dead_ends(self, fruitless: Floats) -> Floats:
        """By lookup: what a session's first must gain to make up the fruitless searches that no pin removes."""
        session = self.lookup_session
        lacking = np.maximum(self._rates.dead_ends - self.per_session(session, fruitless)[session], 0)
        return np.where(np.diff(session, prepend=-1) != 0, lacking, 0)

    def _arriving(self, by_lookup: Floats) -> Floats:
        return self._per_pass(self._arrives, by_lookup * self._delivered)

    def _earlier(self, by_pass: Floats) -> Floats:
        """The total over the passes before each, within its session."""
        earlier: Floats = np.cumsum(by_pass) - by_pass
        return earlier - earlier[self._session_start]

    def _over_passes(self, by_pass: Floats) -> Floats:
        return self.per_session(self.observed.session, by_pass)

    def per_lookup(self, by_item: Floats | Flags) -> Floats:
        return _sums(self.lookups.item_lookup, by_item, len(self.lookups.made_in))

    def per_session(self, session: Ints, values: Floats | Flags) -> Floats:
        return _sums(session, values, len(self.sessions))

    def _per_pass(self, at: Ints, values: Floats | Flags) -> Floats:
        return _sums(at, values, len(self.layout))


def _sums(index: Ints, values: Floats | Flags, length: int) -> Floats:
    return np.bincount(index, values, length).astype(np.float64, copy=False)
