"""A gain in score that comes from context alone, and is paid for in money or time."""

from toolpin_analysis.comparison.decision import NO_DIFFERENCE
from toolpin_analysis.comparison.judging import Judgement
from toolpin_analysis.model.comparison import Measure

_NOTABLE_RISE = 0.2  # This is a share of the control's cost or time.


def is_trade_off(judgement: Judgement) -> bool:
    """The score puts a guessed price on context, which is too weak a ground for a much slower or dearer setup."""
    cost, time = judgement.measure("cost_usd"), judgement.measure("model_seconds")
    others = (cost, time, judgement.measure("search_seconds"))
    if any(each.difference.high < 0 for each in others if each):
        return False
    return max(_relative_rise(cost), _relative_rise(time)) > _NOTABLE_RISE


def may_prove_cheaper(judgement: Judgement) -> bool:
    return _relative_rise(judgement.measure("cost_usd")) < -NO_DIFFERENCE


def _relative_rise(measure: Measure | None) -> float:
    return measure.difference.value / measure.control.value if measure and measure.control.value else 0
