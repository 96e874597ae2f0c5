"""What a plan would load: the definitions up front, the searches that happen, and what each of them brings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.estimate.search_rates import NAMESPACE_EXTRA_TOOLS
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.model.figure import End
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.replay.lookups import Lookups
from toolpin_analysis.replay.observed import Observed
from toolpin_analysis.replay.prefix import Prefixes
from toolpin_analysis.replay.scenarios import Scenario
from toolpin_analysis.stats.arrays import sums


class Loading(Struct, frozen=True):
    """How definitions get into context. Where several cases are played at once, each array has a row for each."""

    prefix: Floats  # by layout: tokens up front
    times: Floats  # by lookup: how often it happens
    found: Floats  # by lookup: the tokens that it loads
    searches: bool = False  # as a plan that keeps the tool list fixed, and so the cache
    bridge_added: bool = False  # the application makes the searches that it adds, each in a request of its own
    of_task: Floats | float = 0  # by pass: what the pins of its own task add to the tokens up front

    def first(self) -> "Loading":
        return replace(self, prefix=self.prefix[0], times=self.times[0], found=self.found[0])


def stacked(loadings: Sequence[Loading]) -> Loading:
    """They may differ in `prefix`, `times` and `found`."""
    rows = {part: np.array([getattr(each, part) for each in loadings]) for part in ("prefix", "times", "found")}
    return replace(loadings[0], **rows)


class Case(NamedTuple):
    plan: Plan
    scenario: Scenario


class Loader:
    def __init__(
        self, evidence: Evidence, estimates: Estimates, prefixes: Prefixes, observed: Observed, lookups: Lookups
    ) -> None:
        self._sizes, self._rates, self._prefixes = estimates.sizes, estimates.search_rates, prefixes
        self._lookups, self._pass_session, self._sessions = lookups, observed.session, len(evidence.sessions)
        self._layout: Ints = prefixes.of_setup[observed.setup]
        self.session: Ints = observed.session[lookups.made_in]  # by lookup
        self.has_need: Flags = self._per_lookup(lookups.item_needed) > 0
        for_bridged = self._per_lookup(prefixes.bridged[lookups.item_tool]) > 0
        self._by_bridge = np.where(lookups.observed, lookups.as_text & estimates.behind_bridge, for_bridged)
        self._has_retries = bool((lookups.retried_by != np.arange(len(lookups.made_in))).any())
        self._used_unsearched = frozenset(lookups.item_tool[~lookups.observed[lookups.item_lookup]].tolist())
        self._as_observed: dict[tuple[End, End], Loading] = {}
        self._unseen_results: dict[tuple[End, End, bool, str | None], Floats] = {}

    def guesses_searches(self, plan: Plan) -> bool:
        newly_deferred = not all(pins >= self._used_unsearched for pins in (plan.pins, *plan.task_pins.values()))
        return plan.search and bool(newly_deferred or plan.namespaces or self._rates.dead_ends)

    def may_remove_retries(self, plan: Plan) -> bool:
        return self._has_retries and bool(plan.pins or plan.by_task)

    def as_observed(self, scenario: Scenario) -> Loading:
        if (ends := (scenario.sizes, scenario.stubs)) not in self._as_observed:
            self._as_observed[ends] = self.with_sizes(self._sizes.tokens_at(scenario.sizes), scenario.stubs)
        return self._as_observed[ends]

    def with_sizes(self, tokens: Floats, stubs: End = "value") -> Loading:
        """As observed, if the tools have these sizes."""
        lookups = self._lookups
        found = self._found(tokens, lookups.item_new, lookups.as_text) * lookups.observed
        return Loading(self._prefixes.observed(tokens, stubs), lookups.observed.astype(np.float64), found)

    def under(self, cases: Sequence[Case], variant: Ints | None = None) -> Loading:
        """A row for each case. Their plans differ only in `pins`. With pins by task, `variant` gives each session's."""
        lookups, plan, scenarios = self._lookups, cases[0].plan, [case.scenario for case in cases]
        tokens = np.array([self._sizes.tokens_at(each.sizes) for each in scenarios])
        pinned = self._prefixes.pinned([case.plan for case in cases])
        of_item = 0 if variant is None else variant[self.session[lookups.item_lookup]]
        kept = pinned.reshape(len(cases), -1).take(of_item * tokens.shape[1] + lookups.item_tool, axis=1)
        deferred = ~kept & plan.search
        alive = plan.search & ((self._per_lookup(deferred & lookups.item_needed) > 0) | ~self.has_need)
        for row in (row for row, each in enumerate(scenarios) if each.retries_go):
            alive[row] &= alive[row, lookups.retried_by]
        times = self._times(alive, [each.searches for each in scenarios], plan.search)
        as_text = self._by_bridge if plan.through is None else np.full(len(self.session), plan.through == "bridge")
        found = self._found(tokens, deferred & lookups.item_new, as_text) * alive
        found += np.array([self._unseen(plan, each) for each in scenarios]) * times
        visible = np.array([self._prefixes.visible(plan, each) for each in scenarios])
        prefixes = self._prefixes.under(plan, pinned, tokens[:, None], visible[:, None])
        loading = Loading(prefixes[:, 0], times, found, plan.search, plan.through == "bridge")
        if variant is None:
            return loading
        return replace(loading, of_task=(prefixes - prefixes[:, :1])[:, variant[self._pass_session], self._layout])

    def _found(self, tokens: Floats, loads: Flags, as_text: Flags) -> Floats:
        """By lookup. A provider loads a definition once, but a bridge's result is text that repeats all its tools."""
        tool = self._lookups.item_tool
        found = self._per_lookup(tokens.take(tool, axis=-1) * loads)
        if not as_text.any():
            return found
        return np.where(as_text, self._per_lookup(self._sizes.text_at(tokens).take(tool, axis=-1)), found)

    def _unseen(self, plan: Plan, scenario: Scenario) -> Floats:
        if (key := (scenario.sizes, scenario.extra_tools, plan.namespaces, plan.through)) not in self._unseen_results:
            tokens = self._sizes.tokens_at(scenario.sizes)
            self._unseen_results[key] = self._other_results(plan, tokens, scenario.extra_tools)
        return self._unseen_results[key]

    def _other_results(self, plan: Plan, tokens: Floats, end: End) -> Floats:
        """By lookup: what it loads that the log cannot show. A session cannot load more than exists."""
        lookups, extra_tools = self._lookups, self._rates.extra_tools
        if plan.through == "bridge":
            extra_tools, tokens = priors.BRIDGE_EXTRA_TOOLS.figure(), self._sizes.text_at(tokens)
        tools = getattr(extra_tools, end) * ~lookups.observed
        if plan.namespaces:
            # What an observed search loaded beside its first tool is part of that already.
            beside = np.maximum(self._per_lookup(lookups.item_new) - 1, 0) * lookups.observed
            of_namespace = np.maximum(getattr(NAMESPACE_EXTRA_TOOLS, end) - beside, 0)
            tools = np.where(self._per_lookup(self._sizes.flat[lookups.item_tool]), of_namespace, tools)
        if not tools.any():
            return np.zeros(len(tools))
        total, count = (each[self._layout[lookups.made_in]] for each in self._prefixes.pinnable_totals(tokens))
        used = self._in_its_session(self._per_lookup(tokens[lookups.item_tool]))
        room = np.maximum(total - used, 0) / np.maximum(self._in_its_session(tools > 0), 1)
        extra: Floats = np.minimum(tools * total / np.maximum(count, 1), room)
        return extra

    def _times(self, alive: Flags, ends: list[End], searches: bool) -> Floats:
        added, per_step = ~self._lookups.observed, np.array([[getattr(self._rates.per_step, end)] for end in ends])
        times: Floats = np.where(added, per_step, 1.0) * alive
        if added.any() and (per_step < 1).any():
            # However many tools one search may bring, a session that needs any searches at least once.
            fruitful, steps = self._in_its_session(times * self.has_need), alive & added
            times += steps * np.maximum(1 - fruitful, 0) / np.maximum(self._in_its_session(steps), 1)
        if searches and self._rates.dead_ends:
            for row in (row for row, end in enumerate(ends) if end == "high"):
                times[row] += self._dead_ends(times[row] - alive[row])
        return times

    def _dead_ends(self, fruitless: Floats) -> Floats:
        """By lookup: what a session's first must gain to make up the fruitless searches that no pin removes."""
        lacking = np.maximum(self._rates.dead_ends - self._in_its_session(fruitless), 0)
        return np.where(np.diff(self.session, prepend=-1) != 0, lacking, 0)

    def _per_lookup(self, by_item: Floats | Flags) -> Floats:
        return sums(self._lookups.item_lookup, by_item, len(self._lookups.made_in))

    def _in_its_session(self, by_lookup: Floats | Flags) -> Floats:
        """By lookup: the total over the lookups of its session."""
        return sums(self.session, by_lookup, self._sessions).take(self.session, axis=-1)
