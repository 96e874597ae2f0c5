"""By how much one plan must beat another."""

import numpy as np

from toolpin_analysis.estimate.prices import WRITE
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.replay.forecast import Forecast

# The best of many pin sets looks better than it is, so against a close rival its range is taken half as wide again.
_WINNERS_CURSE = 0.5
_LEAST_GAIN = 0.02  # of the score: less is not worth anyone's trouble


def probably_better(forecast: Forecast, plan: Plan, than: Plan) -> bool:
    """The likely gain repays writing the new prefix once, and its range reaches to a gain that matters."""
    likely = forecast.likely_score(than) - forecast.likely_score(plan)
    if likely * len(forecast.judged) <= _rewrite_cost(forecast, plan):
        return False
    gain = forecast.gain(plan, than)
    return gain is not None and gain.high > _LEAST_GAIN * forecast.score(than)


def well_ahead(forecast: Forecast, plan: Plan, than: Plan) -> bool:
    """Clearly better, and by enough to matter."""
    return forecast.score(plan) < (1 - _LEAST_GAIN) * forecast.score(than) and clearly_better(forecast, plan, than)


def surely_better(forecast: Forecast, plan: Plan, than: Plan, charge: float = 0, widen: float = 0) -> bool:
    """Even the low end of the gain, over the sessions seen, repays `charge` and writing the new prefix once."""
    if forecast.score(plan) >= forecast.score(than):
        return False
    gain = forecast.gain(plan, than)
    if gain is None:
        return False
    least = gain.low - widen * (gain.value - gain.low)
    return least * len(forecast.judged) > _rewrite_cost(forecast, plan) + charge


def clearly_better(forecast: Forecast, plan: Plan, than: Plan, charge: float = 0) -> bool:
    """Surely better, for a plan that was picked from many."""
    return surely_better(forecast, plan, than, charge, _WINNERS_CURSE)


def _rewrite_cost(forecast: Forecast, plan: Plan) -> float:
    observed = forecast.replay.observed
    prompts = forecast.replay.run(plan).first_prompt[forecast.judged]
    if not observed.split[1:].any() or np.isnan(prompts).all():
        return 0.0
    prompt = np.array([np.nanmedian(prompts)])
    return float(prompt[0] * forecast.estimates.prices.rates(observed.tariff[-1:], prompt)[WRITE, 0])
