"""What a change of setup promised, and how what was measured stands against that."""

from dataclasses import replace

import numpy as np

from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.comparison.decision import RANGE_ALPHA, SUSPECT_ALPHA
from toolpin_analysis.comparison.judging import Judgement
from toolpin_analysis.model.changes import ChangeCause
from toolpin_analysis.model.evidence import Ints
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.platforms import model_of
from toolpin_analysis.stats.confidence import ONE_LOOK
from toolpin_analysis.stats.contrast import Contrast

_ENOUGH, _NEGLIGIBLE = 0.75, 0.1  # These are shares of the prediction.

Predicted = dict[str, Figure | None]


def predict(study: Study, sessions: Ints, before: Plan, after: Plan, model: str | None) -> Predicted:
    """The savings of these earlier sessions when they are replayed under the later setup, by the code of a measure."""
    chosen = np.isin(np.arange(len(study.requests)), sessions)
    forecast = study.forecast_of(chosen)
    was, would = (forecast.figures(plan, chosen) for plan in (before, after))
    found = {"searches": _less(was.searches, would.searches)}
    # Definitions are sized for the model now in use, which says little about a model with another tokenizer.
    if model is None or model_of(model).tokenizer == model_of(study.evidence.model).tokenizer:
        saving = forecast.saving(after, before, chosen)
        found |= {code: getattr(saving, code) for code in ("cost_usd", "search_seconds", "score")}
        found["first_prompt_tokens"] = _less(was.first_prompt_tokens, would.first_prompt_tokens)
    return found


def against_prediction(judged: Judgement, predicted: Predicted) -> ChangeCause:
    """The comparison's cause, or a more telling one where a gain was promised."""
    gain, score = predicted.get("score"), judged.decision.score
    if gain and gain.value > 0:
        if judged.cause == "better" and _falls_short(score, gain):
            return "below_prediction"
        # A range that holds zero means no effect only once it is too narrow to hide one.
        if judged.cause == "unclear" and np.abs(score.bounds(RANGE_ALPHA)).max() <= gain.value / 2:
            return "no_difference"
        if judged.cause == "unclear" and _nothing_moved(judged, predicted.get("first_prompt_tokens")):
            return "prompt_unchanged"
    return judged.cause


def _falls_short(score: Contrast, predicted: Figure) -> bool:
    """An ordinary range will do here, because this only qualifies a gain that is already certain."""
    most = -replace(score, confidence=ONE_LOOK).bounds(SUSPECT_ALPHA * 2)[0][-1]
    return bool(most < predicted.low and -score.value[-1] < _ENOUGH * predicted.value)


def _nothing_moved(judged: Judgement, predicted: Figure | None) -> bool:
    """The first prompt varies far less than the score, so it shows a change that did nothing much sooner."""
    prompt, searches = judged.measure("first_prompt_tokens"), judged.measure("searches")
    if not (prompt and predicted and searches and searches.difference.low <= 0 <= searches.difference.high):
        return False
    return max(-prompt.difference.low, prompt.difference.high) < _NEGLIGIBLE * predicted.value


def _less(was: Figure | None, would: Figure | None) -> Figure | None:
    if was is None or would is None:
        return None
    return Figure(was.value - would.value, was.value - would.high, was.value - would.low, would.basis)
