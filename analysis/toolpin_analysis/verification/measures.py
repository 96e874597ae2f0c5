"""Two groups of sessions, compared on what the provider billed and how long it took."""

from collections.abc import Callable

import numpy as np

from toolpin_analysis.comparison import Measure, Unit
from toolpin_analysis.evidence import Evidence, Flags, Floats
from toolpin_analysis.figure import Basis, Figure, weakest
from toolpin_analysis.platforms import model_of
from toolpin_analysis.policy import AgentPolicy
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.result import Saving
from toolpin_analysis.stats import ranges
from toolpin_analysis.verification.groups import Side

FEWEST_TO_EVEN_OUT = 10
# Standard errors by which session length must differ to be an effect of the change, and not the luck of the draw.
REAL_CHANGE_IN_LENGTH = 2.5
_UNKNOWN = Saving(None, None, None, None)

Values = Callable[[float], Floats]  # by session, given the seconds of a search that was not timed


class Comparison:
    """Long sessions cost far more than short ones under any setup, so both groups are read at the same length."""

    def __init__(self, evidence: Evidence, policy: AgentPolicy, forecast: Forecast, before: Side, after: Side) -> None:
        self._forecast, self._run = forecast, forecast.replay.run(None)
        self._evidence, self._policy = evidence, policy
        self._groups = (before.sessions, after.sessions)
        self._steps = _working_steps(evidence)
        steps = [self._steps[group] for group in self._groups]
        self.steps_before, self.steps_after = (float(each.mean()) for each in steps)
        noise = np.sqrt(sum(each.var() / max(len(each) - 1, 1) for each in steps))
        self.length_changed = bool(abs(self.steps_after - self.steps_before) > REAL_CHANGE_IN_LENGTH * noise)
        self._evens_out = not self.length_changed and min(map(len, steps)) >= FEWEST_TO_EVEN_OUT
        # Definitions are sized for the model now in use, which says little about a model with another tokenizer.
        self._predicts = (
            before.model < 0 or model_of(evidence.models[before.model]).tokenizer == model_of(evidence.model).tokenizer
        )
        self.predicted = forecast.saving(after.plan, before.plan, before.sessions) if self._predicts else _UNKNOWN
        self._plans = before.plan, after.plan
        untimed = self._run.untimed_trips[before.sessions | after.sessions].any()
        self._time_basis: Basis = forecast.estimates.timing.mean.basis if untimed else "measured"

    def measures(self) -> list[Measure]:
        run, forecast = self._run, self._forecast
        cost = np.where(forecast.priced, run.cost, np.nan)
        model_seconds = _model_seconds(self._evidence)
        found = [
            self._first_prompt(),
            self._measure("cost_usd", "Cost a session", "usd", lambda _: cost, self.predicted.cost_usd),
            self._measure("searches", "Searches a session", "count", lambda _: run.searches, self._fewer_searches()),
            self._measure(
                "search_seconds",
                "Waiting for searches",
                "seconds",
                self._search_seconds,
                self.predicted.search_seconds,
                self._time_basis,
            ),
            self._measure("model_seconds", "Model time a session", "seconds", lambda _: model_seconds, None),
        ]
        return [measure for measure in found if measure]

    def score(self) -> Measure | None:
        """Money, waiting and context together, weighed as the verdict weighs them. None without token counts."""
        policy, run, counted = self._policy, self._run, self._forecast.counted
        rest = np.where(counted, run.cost + policy.context_rate * self._context_tokens(), np.nan)
        return self._measure(
            "score",
            "Score",
            "count",
            lambda each: rest + policy.second_rate * self._search_seconds(each),
            self.predicted.score,
        )

    def _search_seconds(self, each: float) -> Floats:
        return self._run.timed_seconds + self._run.untimed_trips * each

    def _context_tokens(self) -> Floats:
        """Definitions in context, corrected by the counted first prompt: a flag that did nothing is no gain."""
        replay, run = self._forecast.replay, self._run
        loaded = replay.prefixes.observed(replay.sizes.tokens)[replay.prefixes.of_setup]
        rest = run.first_prompt - loaded[self._forecast.plans.session_setup]
        known = [rest[group & ~np.isnan(rest)] for group in self._groups]
        if not all(map(len, known)):
            return run.definition_tokens
        unexplained = np.median(known[1]) - np.median(known[0])
        tokens: Floats = run.definition_tokens + self._groups[1] * unexplained * run.requests
        return tokens

    def _fewer_searches(self) -> Figure | None:
        searched, would = (self._forecast.figures(plan, self._groups[0]).searches for plan in self._plans)
        if searched is None or would is None:
            return None
        return Figure(
            searched.value - would.value, searched.value - would.high, searched.value - would.low, would.basis
        )

    def _first_prompt(self) -> Measure | None:
        forecast = self._forecast
        before, after = (forecast.figures(None, group).first_prompt_tokens for group in self._groups)
        if before is None or after is None:
            return None
        would = forecast.figures(self._plans[1], self._groups[0]).first_prompt_tokens if self._predicts else None
        return Measure(
            code="first_prompt_tokens",
            label="First prompt",
            unit="tokens",
            before=before,
            after=after,
            saving=_difference(before, after),
            predicted_saving=would and _difference(before, would),
        )

    def _measure(
        self, code: str, label: str, unit: Unit, values: Values, predicted: Figure | None, basis: Basis = "measured"
    ) -> Measure | None:
        timing = self._forecast.estimates.timing.mean
        known = [group & ~np.isnan(values(timing.value)) for group in self._groups]
        if any(2 * each.sum() <= group.sum() for each, group in zip(known, self._groups, strict=True)):
            return None
        basis = weakest(basis, "estimated" if self._evens_out else "measured")
        # Rows are the timing's value, low and high; columns are before and after.
        levels = [self._levelled(values(each), known) for each in (timing.value, timing.low, timing.high)]
        means = np.array([[level.mean() for level in row] for row in levels])
        noise = [ranges.mean_spread(level) for level in levels[0]]
        before, after = (
            ranges.figure(means[0, side], [noise[side], ranges.spread_of(means[0, side], means[1:, side])], basis)
            for side in (0, 1)
        )
        saved = means[:, 0] - means[:, 1]
        spreads = [noise[0], (noise[1][1], noise[1][0]), ranges.spread_of(saved[0], saved[1:])]
        saving = ranges.figure(saved[0], spreads, basis, floor=-np.inf)
        return Measure(
            code=code, label=label, unit=unit, before=before, after=after, saving=saving, predicted_saving=predicted
        )

    def _levelled(self, values: Floats, groups: list[Flags]) -> list[Floats]:
        """Each group's values, moved along that group's own line to the mean length of both."""
        if not self._evens_out:
            return [values[group] for group in groups]
        length = self._steps - self._steps[groups[0] | groups[1]].mean()
        return [values[group] - _slope(length[group], values[group]) * length[group] for group in groups]


def _slope(x: Floats, y: Floats) -> float:
    centred = x - x.mean()
    return float(centred @ y / (centred @ centred)) if x.min() < x.max() else 0.0


def _difference(before: Figure, after: Figure) -> Figure:
    spreads = [
        (before.value - before.low, before.high - before.value),
        (after.high - after.value, after.value - after.low),
    ]
    return ranges.figure(before.value - after.value, spreads, weakest(before.basis, after.basis), floor=-np.inf)


def _working_steps(evidence: Evidence) -> Floats:
    """By session: its requests, without errors and those that only searched."""
    searches = evidence.searches
    working = ~evidence.requests.error.astype(np.bool_)
    working[searches.request[searches.round_trip & ~searches.server_side]] = False
    return np.bincount(evidence.requests.session, working, len(evidence.sessions)).astype(np.float64)


def _model_seconds(evidence: Evidence) -> Floats:
    """By session: the log's own total, else the sum of its latencies. NaN where any is missing."""
    totals = evidence.totals
    known = ~np.isnan(totals.seconds)
    stated = np.bincount(totals.session[known], totals.seconds[known], len(evidence.sessions))
    return np.where(stated > 0, stated, np.bincount(evidence.requests.session, evidence.requests.latency))
