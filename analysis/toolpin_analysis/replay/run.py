"""An agent's sessions, replayed under any plan and scenario. Each run is played once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cache, partial
from typing import TypeVar

import numpy as np

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints, Texts
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.replay.loading import Case, Loader, Loading, stacked
from toolpin_analysis.replay.lookups import Lookups, make_lookups
from toolpin_analysis.replay.observed import Observed, observe
from toolpin_analysis.replay.playing import Player, Replayed
from toolpin_analysis.replay.prefix import Prefixes
from toolpin_analysis.replay.scenarios import CENTRAL, Scenario, as_they_matter
from toolpin_analysis.replay.separate_prefixes import SeparatePrefixes

_CELLS = 16_000  # cases times passes, played at once: larger arrays no longer fit the processor's cache
_Item = TypeVar("_Item")


class Replay:
    """A plan of None stands for the sessions as they were."""

    def __init__(self, evidence: Evidence, estimates: Estimates, pinnable: Flags, sessions: Flags) -> None:
        self.sizes, self.tasks = estimates.sizes, evidence.sessions.task
        self._evidence, self._estimates = evidence, estimates
        self.prefixes = Prefixes(evidence, estimates, pinnable)
        self._has_stubs = bool(self.sizes.flat.any())
        whole = observe(evidence, estimates)
        self._separate_prefixes = cache(partial(SeparatePrefixes, evidence, estimates, whole, self.prefixes.of_setup))
        self._variants: dict[Plan, Ints] = {}
        self._whole = whole, make_lookups(evidence, estimates, self.prefixes.deferrable, whole)
        self._take(sessions, *self._whole)

    def among(self, sessions: Flags) -> "Replay":
        """A replay of only these of its sessions, in a matching share of the time."""
        other = copy(self)
        other._take(self.sessions & sessions, self.observed, self.lookups)
        return other

    def over(self, sessions: Flags) -> "Replay":
        """A replay of these sessions, which need not be among this one's."""
        other = copy(self)
        other._take(sessions, *self._whole)
        return other

    def with_tasks(self, tasks: Texts) -> "Replay":
        """A replay as if its sessions had these task labels."""
        other = copy(self)
        other.tasks, other._variants = tasks, {}
        other._runs = defaultdict(
            dict, {plan: runs for plan, runs in self._runs.items() if not (plan and plan.by_task)}
        )
        return other

    def _take(self, sessions: Flags, observed: Observed, lookups: Lookups) -> None:
        replayed = sessions[observed.session]
        self.sessions: Flags = sessions
        self.observed: Observed = observed.take(replayed)
        self.lookups: Lookups = lookups.take(replayed)
        parts = (self._evidence, self._estimates, self.prefixes, self.observed, self.lookups)
        self.loader, self.player = Loader(*parts), Player(*parts)
        self._runs: defaultdict[Plan | None, dict[Scenario, Replayed]] = defaultdict(dict)

    def run(self, plan: Plan | None, scenario: Scenario = CENTRAL) -> Replayed:
        return self._runs[plan].get(scenario) or next(self.run_each([plan], scenario))

    def run_each(self, plans: Sequence[Plan | None], scenario: Scenario = CENTRAL) -> Iterator[Replayed]:
        """Quicker than one by one. It plays only as far ahead as costs little, so a caller may stop early."""
        for batch in self._in_batches(plans):
            cases = [(plan, self._as_they_matter(plan, (scenario,))[0]) for plan in batch]
            self._play_new(cases)
            yield from (self._runs[plan][own] for plan, own in cases)

    def across(
        self, plan: Plan | None, scenarios: tuple[Scenario, ...], measure: Callable[[Replayed], Floats]
    ) -> Floats:
        """A row for each scenario. Most of them share a run with others, which is measured once."""
        own, runs = self._as_they_matter(plan, scenarios), self._runs[plan]
        self._play_new((plan, scenario) for scenario in dict.fromkeys(own) if scenario not in runs)
        measured = {scenario: measure(runs[scenario]) for scenario in set(own)}
        return np.array([measured[scenario] for scenario in own])

    def loading(self, plan: Plan | None) -> Loading:
        """The plan must have no pins by task."""
        return self.loader.under([Case(plan, CENTRAL)]).first() if plan else self.loader.as_observed(CENTRAL)

    def least_up_front(self, plan: Plan | None) -> Floats:
        """By layout: the tokens of the definitions that open a prompt, at their smallest."""
        least = Scenario(sizes="low", stubs="low")
        if plan is None:
            return self.loader.as_observed(least).prefix
        tokens, visible = self.sizes.low[None, None], self.prefixes.visible(plan, least)
        fewest: Floats = self.prefixes.under(plan, self.prefixes.pinned([plan]), tokens, visible)[0].min(axis=0)
        return fewest

    def play(self, *loadings: Loading) -> list[Replayed]:
        """Replays variations of one `loading`, which no plan describes."""
        was = self.loader.as_observed(CENTRAL)
        return [run for some in self._in_batches(loadings) for run in self.player.play(stacked(some), was)]

    def _as_they_matter(self, plan: Plan | None, scenarios: tuple[Scenario, ...]) -> tuple[Scenario, ...]:
        if plan is None or scenarios == (CENTRAL,):
            return as_they_matter(scenarios, self._has_stubs, guesses=False, retries=False)
        guesses, retries = self.loader.guesses_searches(plan), self.loader.may_remove_retries(plan)
        return as_they_matter(scenarios, self._has_stubs, guesses, retries)

    def _play_new(self, cases: Iterable[tuple[Plan | None, Scenario]]) -> None:
        alike: defaultdict[object, list[tuple[Plan | None, Scenario]]] = defaultdict(list)
        for plan, scenario in dict.fromkeys(cases):
            if scenario not in self._runs[plan]:
                kind = plan if plan is None or plan.by_task else (plan.search, plan.namespaces, plan.through)
                alike[kind].append((plan, scenario))
        for batch in (batch for some in alike.values() for batch in self._in_batches(some)):
            for (plan, scenario), run in zip(batch, self._play_alike(batch), strict=True):
                self._runs[plan][scenario] = run

    def _play_alike(self, batch: Sequence[tuple[Plan | None, Scenario]]) -> list[Replayed]:
        was = stacked([self.loader.as_observed(scenario) for _, scenario in batch])
        cases = [Case(plan, scenario) for plan, scenario in batch if plan]
        if not cases:
            return self.player.play(was, was)
        if not cases[0].plan.by_task:
            return self.player.play(self.loader.under(cases), was)
        variant = self._variant_of(cases[0].plan)
        runs = self.player.play(self.loader.under(cases, variant), was)
        return [self._unshared(run, variant, case.scenario) for run, case in zip(runs, cases, strict=True)]

    def _unshared(self, run: Replayed, variant: Ints, scenario: Scenario) -> Replayed:
        """With pins by task, a session also pays for the cached prefix that it no longer shares."""
        added = np.nan_to_num(run.first_prompt - self.run(None, scenario).first_prompt)
        return run._replace(cost=run.cost + self._separate_prefixes().cost(variant, added) * self.sessions)

    def _variant_of(self, plan: Plan) -> Ints:
        if plan not in self._variants:
            self._variants[plan] = plan.variant_of(self.tasks)
        return self._variants[plan]

    def _in_batches(self, cases: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
        width = max(len(self.observed.session), len(self.prefixes.tool), len(self.sizes.tokens), len(self.sessions))
        size = max(_CELLS // width, 1)
        return (cases[start : start + size] for start in range(0, len(cases), size))
