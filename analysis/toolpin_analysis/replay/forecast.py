"""What any plan would do to a mean session, with ranges."""

from collections.abc import Callable
from copy import copy
from functools import cache

import numpy as np

from toolpin_analysis.estimate import Estimates, estimate
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.model import priors
from toolpin_analysis.model.advice import Saving, SetupFigures
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Texts
from toolpin_analysis.model.figure import Basis, End, Figure, weakest
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.model.policy import AgentPolicy, Policy
from toolpin_analysis.replay.run import Replay, Replayed
from toolpin_analysis.replay.scenarios import CENTRAL, RETRIES_GO, Scenario, Statistic, ranged
from toolpin_analysis.replay.sessions import sessions_to_judge, sessions_to_replay
from toolpin_analysis.stats import ranges

_UNKNOWN = SetupFigures(None, None, None, None, None)
_NEARLY_ALL = 0.95
# A measure reduces a run, and the seconds of an untimed search, to one number a session.
PerSession = Callable[[Replayed, float], Floats]


def forecast_for(evidence: Evidence, policy: Policy, fleet: Fleet = ()) -> "Forecast":
    plans, estimates = Plans(evidence, policy), estimate(evidence, policy, fleet)
    if plans.bridge:
        estimates = estimates.through_bridge(evidence)
    replay = Replay(evidence, estimates, plans.pinnable, sessions_to_replay(evidence, policy))
    return Forecast(replay, plans, estimates, policy, sessions_to_judge(evidence, plans, replay, policy.min_sessions))


class Forecast:
    """A plan of None stands for the sessions as they were. Session masks default to `judged`."""

    def __init__(self, replay: Replay, plans: Plans, estimates: Estimates, policy: AgentPolicy, judged: Flags) -> None:
        self.replay, self.plans, self.estimates, self.judged, self._policy = replay, plans, estimates, judged, policy
        observed = replay.observed
        self.counted: Flags = np.bincount(observed.session, ~observed.counted, len(judged)) == 0
        self.priced: Flags = self.counted & (np.bincount(observed.session, ~observed.priced, len(judged)) == 0)
        self._size_basis = estimates.sizes.basis(plans.offered)

    def among(self, sessions: Flags) -> "Forecast":
        """One that replays and judges only these of its sessions."""
        other = copy(self)
        other.judged, other.replay = self.judged & sessions, self.replay.among(self.judged & sessions)
        return other

    def with_tasks(self, tasks: Texts) -> "Forecast":
        other = copy(self)
        other.replay = self.replay.with_tasks(tasks)
        return other

    def figures(self, plan: Plan | None, sessions: Flags | None = None) -> SetupFigures:
        sessions = self._replayed(sessions)
        if not sessions.any():
            return _UNKNOWN
        if (
            plan
            and self.replay.run(plan).added_searches[sessions].any()
            and self.plans.sessions_on(plan)[sessions].all()
        ):
            plan = None  # the searches that failed calls lacked count against this plan, but were never billed
        run = self.replay.run(plan)
        as_observed = self._as_observed(plan, sessions)
        size_basis = weakest("estimated", self._size_basis)
        token_basis = self.estimates.counts_basis if as_observed else size_basis
        cost_basis = weakest(token_basis, "measured" if self._priced_share(sessions) >= _NEARLY_ALL else "estimated")
        count_basis = self._count_basis([run], sessions)

        def mean(measure: PerSession, basis: Basis, among: Flags = sessions) -> Figure | None:
            return self._mean([plan], measure, among, basis, floor=0)

        figures = SetupFigures(
            first_prompt_tokens=self._first_prompt(plan, sessions, token_basis),
            definition_tokens=self._definition_tokens(plan, sessions),
            cost_usd=mean(lambda run, _: run.cost, cost_basis, self._priced(sessions)),
            searches=mean(lambda run, _: run.searches, "measured" if as_observed else count_basis),
            search_seconds=mean(_seconds, self._time_basis([run], sessions, as_observed)),
        )
        if self._loads_unnamed_tools(plan) or self.plans.defers_unnamed_tools(plan):
            return SetupFigures(None, None, None, figures.searches, figures.search_seconds)
        return figures

    def saving(self, plan: Plan, against: Plan | None = None, sessions: Flags | None = None) -> Saving:
        """What `plan` saves in a mean session, against the current setup unless another is named."""
        among, pair = self._replayed(sessions), [against or self.plans.current, plan]
        time_basis = self._time_basis([self.replay.run(each) for each in pair], among, False)
        seconds, size_basis = self._mean(pair, _seconds, among, time_basis), weakest("estimated", self._size_basis)
        if self._loads_unnamed_tools(plan):
            return Saving(None, seconds, None, None)
        return Saving(
            cost_usd=self._billed_less(pair, lambda run, _: run.cost, self._priced(among), size_basis),
            search_seconds=seconds,
            context_tokens=self._mean(pair, lambda run, _: run.definition_tokens, among, size_basis),
            score=self.gain(plan, against, sessions),
        )

    def gain(self, plan: Plan, against: Plan | None = None, sessions: Flags | None = None) -> Figure | None:
        """The score of the saving, without the work of finding its other figures."""
        if self._loads_unnamed_tools(plan):
            return None
        among, pair = self._replayed(sessions), [against or self.plans.current, plan]
        time_basis = self._time_basis([self.replay.run(each) for each in pair], among, False)
        return self._billed_less(pair, self.scores, among, weakest("estimated", self._size_basis, time_basis))

    def score(self, plan: Plan | None) -> float:
        """The mean over the judged sessions. Lower is better."""
        return float(self.scores(self.replay.run(plan))[self.judged].mean())

    def likely_score(self, plan: Plan) -> float:
        """Figures keep every fruitless search, to promise only what is sure. This takes half of the retries to go."""
        return (self.score(plan) + float(self.scores(self.replay.run(plan, RETRIES_GO))[self.judged].mean())) / 2

    def values(self, plan: Plan | None) -> tuple[float, float, float | None]:
        """A plan's definition tokens, search seconds and cost, without the work of finding their ranges."""
        run, sessions, priced = self.replay.run(plan), self.judged, self._priced(self.judged)
        tokens = run.definition_tokens[sessions].sum() / max(run.requests[sessions].sum(), 1)
        seconds = _seconds(run, self.estimates.timing.mean.value)[sessions].mean()
        return ranges.tidy(tokens), ranges.tidy(seconds), ranges.tidy(run.cost[priced].mean()) if priced.any() else None

    def waiting(self) -> Floats:
        """By session: the seconds that it waited for searches, as it ran."""
        return _seconds(self.replay.run(None), self.estimates.timing.mean.value)

    def scores(self, run: Replayed, seconds_each: float | None = None) -> Floats:
        """By session."""
        policy, seconds_each = self._policy, self.estimates.timing.mean.value if seconds_each is None else seconds_each
        return policy.score(run.cost, _seconds(run, seconds_each), run.definition_tokens)

    def _billed_less(
        self, pair: list[Plan | None], measure: PerSession, sessions: Flags, basis: Basis
    ) -> Figure | None:
        """The replay errs on each session's bill, and where gains and losses cancel its errors do not."""
        if not sessions.any():
            return None
        moved = np.abs(self.replay.run(pair[0]).cost - self.replay.run(pair[1]).cost)[sessions]
        return self._mean(pair, measure, sessions, basis, error=priors.REPLAY_ERROR.value * float(moved.mean()))

    def _mean(
        self,
        plans: list[Plan | None],
        measure: PerSession,
        sessions: Flags,
        basis: Basis,
        floor: float = -np.inf,
        error: float = 0,
    ) -> Figure | None:
        """Of one plan, or of the first of two less the second."""
        if not sessions.any():
            return None

        def values(seconds: End, run: Replayed, less: Replayed | None = None) -> Floats:
            each = getattr(self.estimates.timing.mean, seconds)
            return (measure(run, each) - measure(less, each) if less else measure(run, each))[sessions]

        def runs(scenario: Scenario) -> list[Replayed]:
            return [self.replay.run(plan, scenario) for plan in plans]

        central = values(CENTRAL.seconds, *runs(CENTRAL))
        noise = [ranges.mean_spread(central), ranges.trend_spread(central), (error, error)]
        mean = cache(lambda *inputs: float(values(*inputs).sum()) / len(central))  # most scenarios share their runs
        return ranged(lambda scenario: mean(scenario.seconds, *runs(scenario)), noise, basis, floor)

    def _first_prompt(self, plan: Plan | None, sessions: Flags, basis: Basis) -> Figure | None:
        sessions = sessions & ~np.isnan(self.replay.run(plan).first_prompt)
        if not sessions.any():
            return None

        median = self._by_scenario(plan, lambda run: float(np.median(run.first_prompt[sessions])))
        values, value, observed = self.replay.run(plan).first_prompt[sessions], median(CENTRAL), self.replay.observed
        error, first = np.zeros(len(sessions)), self.replay.first_passes
        search_text = self.replay.searches_within * self.estimates.sizes.search_text
        error[observed.session[first]] = observed.length_error[first] + search_text / 2
        shared_out = ranges.spread_of(value, (float(np.median(values + error[sessions] * way)) for way in (-1, 1)))
        # However the sum was shared out, the first pass held the definitions.
        variants, least = plan.variants if plan else [None], Scenario(sizes="low", stubs="low")
        loaded = np.min([self.replay.loading(each, least).prefix for each in variants], axis=0)[
            self.replay.layout[first]
        ]
        floor = min(float(np.median(loaded[sessions[observed.session[first]]])), value)
        if (error[sessions] > 0).mean() > 0.25:
            basis = weakest(basis, "estimated")
        return ranged(median, [ranges.quantile_spread(values), shared_out], basis, floor)

    def _definition_tokens(self, plan: Plan | None, sessions: Flags) -> Figure | None:
        run = self.replay.run(plan)
        if not run.requests[sessions].any() or not self.plans.offered.any() or self.plans.hides_loaded_tools:
            return None

        mean = self._by_scenario(
            plan, lambda each: float(each.definition_tokens[sessions].sum() / each.requests[sessions].sum())
        )
        tokens, requests = run.definition_tokens[sessions], run.requests[sessions]
        basis = self._size_basis if self._as_observed(plan, sessions) else weakest("estimated", self._size_basis)
        return ranged(mean, [ranges.mean_spread(tokens, requests), ranges.trend_spread(tokens, requests)], basis)

    def _by_scenario(self, plan: Plan | None, statistic: Callable[[Replayed], float]) -> Statistic:
        once = cache(statistic)
        return lambda scenario: once(self.replay.run(plan, scenario))

    def _count_basis(self, runs: list[Replayed], sessions: Flags) -> Basis:
        added = any(run.added_searches[sessions].any() for run in runs)
        return self.estimates.search_rates.per_step.basis if added else "estimated"

    def _time_basis(self, runs: list[Replayed], sessions: Flags, as_observed: bool) -> Basis:
        untimed = any(run.untimed_trips[sessions].any() for run in runs)
        counts: Basis = "measured" if as_observed else self._count_basis(runs, sessions)
        return weakest(counts, self.estimates.timing.mean.basis if untimed else "measured")

    def _as_observed(self, plan: Plan | None, sessions: Flags) -> bool:
        if plan is None:
            return True
        if plan != self.plans.current and not self.plans.sessions_on(plan)[sessions].all():
            return False
        run, observed = self.replay.run(plan), self.replay.run(None)
        return all(
            np.allclose(getattr(run, part)[sessions], getattr(observed, part)[sessions])
            for part in ("definition_tokens", "searches", "cost")
        )

    def _loads_unnamed_tools(self, plan: Plan | None) -> bool:
        changes_strategy = plan is not None and not plan.search and self.plans.strategy == "search"
        return changes_strategy and not self.plans.names_every_tool

    def _priced(self, sessions: Flags) -> Flags:
        """Dollars are given only when they cover most of the traffic."""
        return sessions & self.priced if self._priced_share(sessions) > 0.5 else np.zeros_like(sessions)

    def _priced_share(self, sessions: Flags) -> float:
        """Of sessions or of requests, whichever is less: a few long sessions can hold most of the cost."""
        priced, requests = sessions & self.priced, self.replay.run(None).requests
        return float(
            min(priced.sum() / max(sessions.sum(), 1), requests[priced].sum() / max(requests[sessions].sum(), 1))
        )

    def _replayed(self, sessions: Flags | None) -> Flags:
        return self.judged if sessions is None else sessions & self.replay.sessions


def _seconds(run: Replayed, seconds_each: float) -> Floats:
    return run.timed_seconds + run.untimed_trips * seconds_each
