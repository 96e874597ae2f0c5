"""Contrasts as the figures of a result."""

from dataclasses import replace

import numpy as np

from toolpin_analysis.comparison.decision import RANGE_ALPHA, Decision
from toolpin_analysis.comparison.observed import Quantity
from toolpin_analysis.model.comparison import Dimension, Measure
from toolpin_analysis.model.evidence import Floats
from toolpin_analysis.model.figure import Basis, Figure
from toolpin_analysis.stats.contrast import Contrast, Layout, contrast
from toolpin_analysis.stats.ranges import tidy

GUARDRAIL_LABELS = {
    "empty": "Sessions that did nothing",
    "errors": "Sessions with a failed request",
    "failed_calls": "Sessions with a failed tool call",
    "tool_use": "Sessions that call a tool",
}
_FEWEST = 2
_FEWEST_FOR_LIVE_MEDIAN = 6  # With fewer, even their whole span misses the median more than once in 20.
# With a handful of sessions, a range that must hold at every look reaches so many standard errors that it says nothing.
_MOST_ERRORS = 50


def contrast_of(layout: Layout, quantity: Quantity) -> Contrast:
    found = contrast(layout, quantity.values)
    if quantity.bias_margin is None:
        return found
    return replace(
        found, bias_margin=np.hypot(found.bias_margin, np.nan_to_num(contrast(layout, quantity.bias_margin).value))
    )


def measure_quantities(layout: Layout, decision: Decision, quantities: dict[str, Quantity]) -> list[Measure]:
    """A quantity is measured only if both arms know it for most of the sessions that did something."""
    found = []
    for code, quantity in quantities.items():
        each = contrast_of(layout, quantity)
        if not (2 * each.counts[:, -1] > decision.working[:, -1]).all():
            continue
        if code == "first_prompt_tokens":
            found.append(_medians(code, quantity, layout))
        else:
            found.append(as_measure(code, quantity.label, quantity.unit, each, quantity.basis))
    return [measure for measure in found if measure]


def measure_decision(decision: Decision) -> list[Measure]:
    """What the status rests on."""
    found = [as_measure(code, GUARDRAIL_LABELS[code], "share", each) for code, each in decision.guardrails.items()]
    if decision.has_score[-1]:
        found.insert(0, as_measure("score", "Score", "score", decision.score, "estimated"))
    if decision.has_outcomes[-1]:
        found.insert(0, as_measure("success", "Success", "share", decision.success))
    return [measure for measure in found if measure]


def as_measure(code: str, label: str, unit: Dimension, found: Contrast, basis: Basis = "measured") -> Measure | None:
    """The measure at the last look, or None if there are too few sessions for a range."""
    if (difference := differences(found, basis)[-1]) is None:
        return None
    low, high = found.group_bounds(RANGE_ALPHA)
    control, treatment = (_figure(found.means[arm, -1], max(low[arm, -1], 0), high[arm, -1], basis) for arm in (0, 1))
    if control is None or treatment is None:
        return None
    return Measure(code=code, label=label, unit=unit, control=control, treatment=treatment, difference=difference)


def differences(found: Contrast, basis: Basis) -> list[Figure | None]:
    """By look."""
    is_shown = found.counts.min(axis=0) >= _FEWEST
    if not found.of_shares:
        is_shown &= found.confidence.critical_value(RANGE_ALPHA, found.size, found.freedom) <= _MOST_ERRORS
    values = np.where(is_shown, found.value, np.nan)
    return [_figure(*each, basis) for each in zip(values, *found.bounds(RANGE_ALPHA), strict=True)]


def _figure(value: float, low: float, high: float, basis: Basis) -> Figure | None:
    return Figure(tidy(value), tidy(low), tidy(high), basis) if np.isfinite([value, low, high]).all() else None


def _medians(code: str, quantity: Quantity, layout: Layout) -> Measure | None:
    known = ~np.isnan(quantity.values) & layout.counted
    arms = [quantity.values[known & (layout.treated == arm)] for arm in (False, True)]
    if min(map(len, arms)) < (_FEWEST_FOR_LIVE_MEDIAN if layout.is_live else _FEWEST):
        return None
    control, treatment = (_median(values, layout, quantity.basis) for values in arms)
    value = treatment.value - control.value
    below = np.hypot(treatment.value - treatment.low, control.high - control.value)
    above = np.hypot(treatment.high - treatment.value, control.value - control.low)
    difference = Figure(tidy(value), tidy(value - below), tidy(value + above), quantity.basis)
    return Measure(
        code=code, label=quantity.label, unit=quantity.unit, control=control, treatment=treatment, difference=difference
    )


def _median(values: Floats, layout: Layout, basis: Basis) -> Figure:
    """The range runs between the values whose ranks lie that many standard errors from the middle."""
    count = float(len(values))
    margin = min(float(layout.confidence.critical_value(RANGE_ALPHA, np.array([count]))[0]) / (2 * count**0.5), 0.5)
    low, value, high = map(tidy, np.quantile(values, (0.5 - margin, 0.5, 0.5 + margin)))
    return Figure(value, low, high, basis)
