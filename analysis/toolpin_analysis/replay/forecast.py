"""What any plan would do to a mean session, with ranges."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from toolpin_analysis.estimate import Estimates, estimate
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.model import priors
from toolpin_analysis.model.advice import Saving, SetupFigures
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Texts
from toolpin_analysis.model.figure import Basis, Figure, weakest
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.model.policy import AgentPolicy, Policy
from toolpin_analysis.replay.playing import Replayed
from toolpin_analysis.replay.run import Replay
from toolpin_analysis.replay.scenarios import RETRIES_GO, SCENARIOS, ranged
from toolpin_analysis.replay.sessions import sessions_to_judge, sessions_to_replay
from toolpin_analysis.stats import ranges

_UNKNOWN = SetupFigures(None, None, None, None, None)
_NEARLY_ALL = 0.95
# A measure reduces a run, and the seconds of an untimed search, to one number a session. It must be linear, so that it
# also gives its mean from the run's means.
PerSession = Callable[[Replayed, float | Floats], Floats]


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
        self._seconds_by_scenario = np.array([getattr(estimates.timing.mean, each.seconds) for each in SCENARIOS])
        self._known_means: dict[tuple[Plan | None, bytes], Replayed] = {}
        self._known_gains: dict[tuple[Plan | None, Plan, bytes], Figure | None] = {}

    def among(self, sessions: Flags) -> "Forecast":
        """A forecast that replays and judges only these of its sessions."""
        return self._with(self.replay.among(self.judged & sessions), self.judged & sessions)

    def over(self, sessions: Flags) -> "Forecast":
        """A forecast that replays and judges these sessions, though they may not be in this one's sample."""
        return self._with(self.replay.over(sessions), sessions)

    def with_tasks(self, tasks: Texts) -> "Forecast":
        return self._with(self.replay.with_tasks(tasks), self.judged)

    def _with(self, replay: Replay, judged: Flags) -> "Forecast":
        return Forecast(replay, self.plans, self.estimates, self._policy, judged)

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
        if (key := (pair[0], plan, among.tobytes())) not in self._known_gains:
            time_basis = self._time_basis([self.replay.run(each) for each in pair], among, False)
            basis = weakest("estimated", self._size_basis, time_basis)
            self._known_gains[key] = self._billed_less(pair, self.scores, among, basis)
        return self._known_gains[key]

    def score(self, plan: Plan | None) -> float:
        """The mean over the judged sessions. Lower is better."""
        return self._mean_score(self.replay.run(plan))

    def score_each(self, plans: Sequence[Plan | None]) -> Iterator[float]:
        return map(self._mean_score, self.replay.run_each(plans))

    def likely_score(self, plan: Plan) -> float:
        """Figures keep every fruitless search, to promise only what is sure. This takes half of the retries to go."""
        return (self.score(plan) + self._mean_score(self.replay.run(plan, RETRIES_GO))) / 2

    def values(self, *plans: Plan | None) -> list[tuple[float, float, float | None]]:
        """Each plan's definition tokens, search seconds and cost, without the work of finding their ranges."""
        sessions, priced, values = self.judged, self._priced(self.judged), []
        for run in self.replay.run_each(plans):
            tokens = run.definition_tokens[sessions].sum() / max(run.requests[sessions].sum(), 1)
            seconds = _average(_seconds(run, self.estimates.timing.mean.value)[sessions])
            cost = ranges.tidy(_average(run.cost[priced])) if priced.any() else None
            values.append((ranges.tidy(tokens), ranges.tidy(seconds), cost))
        return values

    def waiting(self) -> Floats:
        """By session: the seconds that it waited for searches, as it ran."""
        return _seconds(self.replay.run(None), self.estimates.timing.mean.value)

    def scores(self, run: Replayed, seconds_each: float | Floats | None = None) -> Floats:
        """By session."""
        policy, seconds_each = self._policy, self.estimates.timing.mean.value if seconds_each is None else seconds_each
        return policy.score(run.cost, _seconds(run, seconds_each), run.definition_tokens)

    def _mean_score(self, run: Replayed) -> float:
        return _average(self.scores(run)[self.judged])

    def _billed_less(
        self, pair: list[Plan | None], measure: PerSession, sessions: Flags, basis: Basis
    ) -> Figure | None:
        """The replay errs on each session's bill, and where gains and losses cancel its errors do not."""
        if not sessions.any():
            return None
        moved = np.abs(self.replay.run(pair[0]).cost - self.replay.run(pair[1]).cost)[sessions]
        return self._mean(pair, measure, sessions, basis, error=priors.REPLAY_ERROR.value * _average(moved))

    def _mean(
        self,
        plans: list[Plan | None],
        measure: PerSession,
        sessions: Flags,
        basis: Basis,
        floor: float = -np.inf,
        error: float = 0,
    ) -> Figure | None:
        """The mean under one plan. With two plans, it is the first's mean less the second's."""
        if not sessions.any():
            return None

        def values(seconds: float | Floats, run: Replayed, less: Replayed | None = None) -> Floats:
            return measure(run, seconds) - measure(less, seconds) if less else measure(run, seconds)

        means = values(self._seconds_by_scenario, *(self._means(plan, sessions) for plan in plans))
        central = values(self.estimates.timing.mean.value, *map(self.replay.run, plans))[sessions]
        return ranged(means, [ranges.mean_spread(central), ranges.trend_spread(central), (error, error)], basis, floor)

    def _means(self, plan: Plan | None, sessions: Flags) -> Replayed:
        """Over these sessions. Each field has a value for each of SCENARIOS."""
        if (key := (plan, sessions.tobytes())) not in self._known_means:
            totals = self.replay.across(plan, SCENARIOS, lambda run: np.compress(sessions, run, axis=1).sum(axis=1))
            self._known_means[key] = Replayed._make(totals.T / np.count_nonzero(sessions))
        return self._known_means[key]

    def _first_prompt(self, plan: Plan | None, sessions: Flags, basis: Basis) -> Figure | None:
        sessions = sessions & ~np.isnan(self.replay.run(plan).first_prompt)
        if not sessions.any():
            return None

        prompts = self.replay.across(plan, SCENARIOS, lambda run: run.first_prompt[sessions])
        medians, observed, player = np.median(prompts, axis=1), self.replay.observed, self.replay.player
        values, value = prompts[0], float(medians[0])
        error, first = np.zeros(len(sessions)), player.first_passes
        search_text = player.searches_within * self.estimates.sizes.search_text
        error[observed.session[first]] = observed.length_error[first] + search_text / 2
        shared_out = ranges.spread_of(value, np.median(values + error[sessions] * [[-1], [1]], axis=1).tolist())
        # However the sum was shared out, the first pass held the definitions.
        loaded = self.replay.least_up_front(plan)[player.layout[first]]
        floor = min(float(np.median(loaded[sessions[observed.session[first]]])), value)
        if (error[sessions] > 0).mean() > 0.25:
            basis = weakest(basis, "estimated")
        return ranged(medians, [ranges.quantile_spread(values), shared_out], basis, floor)

    def _definition_tokens(self, plan: Plan | None, sessions: Flags) -> Figure | None:
        run = self.replay.run(plan)
        if not run.requests[sessions].any() or not self.plans.offered.any() or self.plans.hides_loaded_tools:
            return None
        means = self._means(plan, sessions)
        tokens, requests = run.definition_tokens[sessions], run.requests[sessions]
        basis = self._size_basis if self._as_observed(plan, sessions) else weakest("estimated", self._size_basis)
        noise = [ranges.mean_spread(tokens, requests), ranges.trend_spread(tokens, requests)]
        return ranged(means.definition_tokens / means.requests, noise, basis)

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
        ours, theirs = (np.array([each.definition_tokens, each.searches, each.cost]) for each in (run, observed))
        return np.allclose(ours[:, sessions], theirs[:, sessions])

    def _loads_unnamed_tools(self, plan: Plan | None) -> bool:
        changes_strategy = plan is not None and not plan.search and self.plans.strategy == "search"
        return changes_strategy and not self.plans.names_every_tool

    def _priced(self, sessions: Flags) -> Flags:
        """Dollars are given only when they cover most of the traffic."""
        return sessions & self.priced if self._priced_share(sessions) > 0.5 else np.zeros_like(sessions)

    def _priced_share(self, sessions: Flags) -> float:
        """The lesser of the shares of sessions and of requests, since a few long sessions can hold most of the cost."""
        priced, requests = sessions & self.priced, self.replay.run(None).requests
        return float(
            min(priced.sum() / max(sessions.sum(), 1), requests[priced].sum() / max(requests[sessions].sum(), 1))
        )

    def _replayed(self, sessions: Flags | None) -> Flags:
        return self.judged if sessions is None else sessions & self.replay.sessions


def _seconds(run: Replayed, seconds_each: float | Floats) -> Floats:
    return run.timed_seconds + run.untimed_trips * seconds_each


def _average(values: Floats) -> float:
    """NumPy's `mean` takes three times as long on a few values."""
    return float(values.sum() / len(values))
