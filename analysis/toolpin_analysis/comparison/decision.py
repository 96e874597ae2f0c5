"""From what each session did to a status, at each look. Experiments, `compare` and verification all decide here."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from toolpin_analysis.comparison.samples import Rules, Samples, Split
from toolpin_analysis.model.comparison import STATUS_OF, Status
from toolpin_analysis.stats import shares
from toolpin_analysis.stats.arrays import Flags, Floats
from toolpin_analysis.stats.confidence import ONE_LOOK
from toolpin_analysis.stats.contrast import Contrast, Layout, contrast
from toolpin_analysis.stats.periods import fell_silent

RANGE_ALPHA = 0.05
# The chances of a false call add up to 5%: the score either way, success, and five other guardrails.
SCORE_ALPHA, SUCCESS_ALPHA, GUARDRAIL_ALPHA = 0.03, 0.01, 0.002
# The sequences are wide at first, so a live experiment gives this much of each share's chance to a test for collapse.
COLLAPSE_ALPHA = 0.0003
INVALID_ALPHA = 0.001
SUSPECT_ALPHA = 0.05  # at one look: enough to hold `better` back
FEWEST_FOR_GUARDRAILS = 5
# What is too small to act on. The first two are shares of the control's score; the rest, of sessions.
NEGLIGIBLE_GAIN, NO_DIFFERENCE = 0.01, 0.05
NOTABLE_FALL_IN_USE = 0.25  # of those that call the tool
NOTABLE_SKEW = 0.1  # of those meant for the smaller arm
NOTABLE_GAP_IN_KNOWN = 0.05  # between the arms, in those with an outcome, token counts or a price
GROSS = 0.25  # a change in a share of sessions that no bias in timing explains
COLLAPSE = 0.5  # a change in a share of sessions that a handful of them can show
# Each step reads all the steps before it, so doing 1% less can cut the bill by up to 2%.
_COST_OF_WORK = 2
_GROWTH = np.geomspace(1.05, 1000, 120)


class Guardrail(NamedTuple):
    way: int  # 1 where a rise is bad
    margin: float


GUARDRAILS = {
    "empty": Guardrail(1, 0.01),
    "errors": Guardrail(1, 0.01),
    "failed_calls": Guardrail(1, 0.05),
    "tool_use": Guardrail(-1, 0.05),
}


class Decision:
    """Every array is by look."""

    @np.errstate(divide="ignore", invalid="ignore")
    def __init__(self, samples: Samples, layout: Layout, rules: Rules, split: Split | None = None) -> None:
        self._rules = rules
        self._is_live = layout.is_live
        flags = {name: samples.calls > 0 if name == "tool_use" else getattr(samples, name) for name in GUARDRAILS}
        self.guardrails = {name: contrast(layout, each, of_shares=True) for name, each in flags.items()}
        self.tools = {name: _use_of_tool(layout, each) for name, each in samples.tools.items()}
        self.success = contrast(layout, samples.success, of_shares=True)
        self.reported = contrast(layout, ~np.isnan(samples.success), of_shares=True)
        self.calls = contrast(layout, samples.calls)
        self.score = contrast(layout, samples.score)
        if samples.score_bias_margin is not None:
            bias_margin = np.nan_to_num(contrast(layout, samples.score_bias_margin).value)
            self.score = replace(self.score, bias_margin=np.hypot(self.score.bias_margin, bias_margin))
        cold = np.zeros(layout.looks) if samples.cold_cache is None else contrast(layout, samples.cold_cache).value
        self._cold = np.fmax(cold, 0)
        self.sessions = self.calls.counts
        self.working = contrast(layout, np.where(samples.empty, np.nan, 0)).counts
        self.has_score: Flags = (2 * self.score.counts - self.working).min(axis=0) > 0
        self.has_outcomes: Flags = layout.totals(~np.isnan(samples.outcome)).sum(axis=(0, 2)) > 0
        known = [~np.isnan(samples.score), *([] if samples.priced is None else [samples.priced])]
        self._costed = [contrast(layout, np.where(samples.empty, np.nan, each), of_shares=True) for each in known]
        self._success_rail = Guardrail(-1, rules.max_success_drop)

        self._rail_alpha, self._success_alpha = GUARDRAIL_ALPHA / rules.comparisons, SUCCESS_ALPHA / rules.comparisons
        self._score_alpha = SCORE_ALPHA / rules.comparisons
        self._tool_alpha = self._rail_alpha / max(len(self.tools), 1)
        self.fallen = {name: self._fell(each, self._tool_alpha) for name, each in self.tools.items()}
        self.success_fell = self.has_outcomes & self._harmed(self.success, self._success_rail, self._success_alpha)
        applies = {
            **{name: self._harmed(self.guardrails[name], rail, self._rail_alpha) for name, rail in GUARDRAILS.items()},
            "fallen_use": self._any(list(self.fallen.values())),
            "uneven_outcomes": self.has_outcomes & self._uneven_outcomes(self.reported, INVALID_ALPHA),
            "success": self.success_fell,
            "skewed": self._skewed(layout, split),
            **self._by_score(),
        }
        causes = [cause for cause in STATUS_OF if cause in applies]
        self.cause = np.select([applies[cause] for cause in causes], causes, "unclear")

    @property
    def statuses(self) -> list[Status]:
        return [STATUS_OF[cause] for cause in self.cause.tolist()]

    @np.errstate(divide="ignore", invalid="ignore")
    def shows_gross_harm(self) -> bool:
        """At the last look: so many more sessions fail that it cannot matter which of them have ended."""
        rises = [self._harmed(self.guardrails[n], Guardrail(1, GROSS), self._rail_alpha) for n in ("empty", "errors")]
        return bool(self._any([*rises, self.success_fell & (self.success.value < -GROSS)])[-1])

    @np.errstate(divide="ignore", invalid="ignore")
    def growth_needed(self) -> float | None:
        """How many times the sessions would settle it, if the figures stay as they are. None if no number would."""
        cause, has_outcomes = self.cause[-1], self.has_outcomes[-1]
        if cause in ("no_score", "uneven_costs"):
            return None
        score, success = self.score.grown(_GROWTH), self.success.grown(_GROWTH)
        low, high = score.bounds(SCORE_ALPHA)
        safe = (self._rules_out_drop(success, self._unreported()[-1:]) | ~has_outcomes) & ~self._suspect()[-1]
        done = (low > self._cold[-1]) | safe & ((high + self._saved_by_less_work()[-1] < 0) | _narrow(score))
        done |= self._breached(success, self._success_rail, SUCCESS_ALPHA) & has_outcomes
        done &= score.counts.min(axis=0) >= self._rules.min_sessions
        if cause == "suspect":
            done |= self._slip_confirmed()
        return float(_GROWTH[done.argmax()]) if done.any() else None

    def _slip_confirmed(self) -> Flags:
        """For each factor in _GROWTH: whether that many times the sessions would confirm a suspected harm."""
        rails = [self._breached(self.guardrails[n].grown(_GROWTH), r, GUARDRAIL_ALPHA) for n, r in GUARDRAILS.items()]
        tools = [self._fell(each.grown(_GROWTH), self._tool_alpha) for each in self.tools.values()]
        uneven = self._uneven_outcomes(self.reported.grown(_GROWTH), INVALID_ALPHA) & self.has_outcomes[-1]
        confirmed: Flags = np.logical_or.reduce([*rails, *tools, uneven])
        return confirmed

    def _by_score(self) -> dict[str, Flags]:
        score = self.score
        low, high = score.bounds(self._score_alpha)
        notable = np.abs(score.value) > NEGLIGIBLE_GAIN * score.means[0]
        gains, loses, same = notable & (high < 0), notable & (low > 0), _narrow(score)
        # A mean over the sessions whose cost is known says nothing if those are not the same kind in both arms.
        uneven = self._any([self._uneven(_at_one_look(each), SUSPECT_ALPHA) for each in self._costed])
        enough = np.where(self.has_score, score.counts, self.sessions).min(axis=0) >= self._rules.min_sessions
        return {
            "few_sessions": ~enough,
            "no_score": ~self.has_score,
            "uneven_costs": uneven,
            "worse": loses & (low > self._cold),
            "cold_cache": loses,
            "suspect": (gains | same) & self._suspect(),
            "success_unsure": (gains | same)
            & self.has_outcomes
            & ~self._rules_out_drop(self.success, self._unreported()),
            "better": gains & (high + self._saved_by_less_work() < 0),
            "less_work": gains,
            "no_difference": same,
            "unclear": np.ones_like(same),
        }

    def _saved_by_less_work(self) -> Floats:
        """The largest gain in score that doing less work could explain."""
        # With outcomes, fewer calls are efficiency, unless success seems to fall with them.
        doubts_calls = ~self.has_outcomes | _at_one_look(self.success).moved(-1, SUSPECT_ALPHA)
        undone = np.maximum(_relative_fall(self.calls) * doubts_calls, _relative_fall(self.success) * self.has_outcomes)
        saved: Floats = _COST_OF_WORK * undone * self.score.means[0]
        return saved

    def _suspect(self) -> Flags:
        rails = [self._breached(_at_one_look(self.guardrails[n]), r, SUSPECT_ALPHA) for n, r in GUARDRAILS.items()]
        tools = [self._fell(_at_one_look(each), SUSPECT_ALPHA / len(self.tools)) for each in self.tools.values()]
        uneven = self.has_outcomes & self._uneven_outcomes(_at_one_look(self.reported), SUSPECT_ALPHA / 2)
        return self._any([*rails, *tools, uneven])

    def _unreported(self) -> Floats:
        """How far success would fall if the outcomes that only the treatment lacks were all failures."""
        lacks = _at_one_look(self.reported).moved(-1, SUSPECT_ALPHA)
        return np.where(lacks, _relative_fall(self.reported) * self.success.means[1], 0)

    def _rules_out_drop(self, success: Contrast, unreported: Floats) -> Flags:
        return success.bounds(RANGE_ALPHA)[0] - unreported > -self._rules.max_success_drop

    def _harmed(self, share: Contrast, rail: Guardrail, alpha: float) -> Flags:
        if not self._is_live:
            return self._breached(share, rail, alpha)
        early = COLLAPSE_ALPHA / self._rules.comparisons
        enough = share.counts.min(axis=0) >= FEWEST_FOR_GUARDRAILS
        clear = shares.log_odds_of_a_gap(np.clip(share.means, 0, 1), share.sizes) > -np.log(early)
        collapsed: Flags = enough & clear & (rail.way * share.value > max(rail.margin, COLLAPSE))
        return collapsed | self._breached(share, rail, alpha - early)

    def _breached(self, share: Contrast, rail: Guardrail, alpha: float) -> Flags:
        enough = share.counts.min(axis=0) >= FEWEST_FOR_GUARDRAILS
        breached: Flags = enough & (rail.way * share.value > rail.margin) & share.moved(rail.way, alpha)
        return breached

    def _fell(self, use: Contrast, alpha: float) -> Flags:
        enough = use.counts.min(axis=0) >= FEWEST_FOR_GUARDRAILS
        fell: Flags = enough & (_relative_fall(use) >= NOTABLE_FALL_IN_USE) & use.moved(-1, alpha)
        return fell

    def _uneven_outcomes(self, reported: Contrast, alpha: float) -> Flags:
        return self._uneven(reported, alpha, (-1,) if self._rules.outcomes_may_grow else (1, -1))

    def _uneven(self, known: Contrast, alpha: float, ways: tuple[int, ...] = (1, -1)) -> Flags:
        gaps = [self._breached(known, Guardrail(way, NOTABLE_GAP_IN_KNOWN), alpha / 2) for way in ways]
        uneven: Flags = np.logical_or.reduce(gaps)
        return uneven

    def _skewed(self, layout: Layout, split: Split | None) -> Flags:
        if split is None:
            return self._any([])
        assigned, meant = split
        total = assigned.sum(axis=0)
        seen = assigned[1] / total
        clear = (
            2 * total * shares.divergence(seen, meant) > layout.confidence.critical_value(INVALID_ALPHA, total / 4) ** 2
        )
        skewed: Flags = clear & (np.abs(seen - meant) > NOTABLE_SKEW * min(meant, 1 - meant))
        return skewed

    def _any(self, flags: list[Flags]) -> Flags:
        found: Flags = np.logical_or.reduce([np.zeros_like(self.has_outcomes), *flags])
        return found


def _use_of_tool(layout: Layout, calls_it: Flags) -> Contrast:
    use, counted = contrast(layout, calls_it, of_shares=True), layout.counted
    if layout.day is not None and fell_silent(calls_it[counted], layout.treated[counted], layout.day[counted]):
        return replace(use, bias_margin=np.zeros_like(use.bias_margin))
    return use


def _at_one_look(measure: Contrast) -> Contrast:
    return replace(measure, confidence=ONE_LOOK)


def _relative_fall(measure: Contrast) -> Floats:
    fall: Floats = np.fmax(-measure.value / np.maximum(measure.means[0], 1e-12), 0)
    return fall


def _narrow(score: Contrast) -> Flags:
    narrow: Flags = np.abs(score.bounds(RANGE_ALPHA)).max(axis=0) <= NO_DIFFERENCE * score.means[0]
    return narrow
