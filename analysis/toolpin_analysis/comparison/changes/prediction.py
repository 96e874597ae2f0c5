"""What was measured, beside what the earlier sessions predict when they are replayed under the later setup."""

from toolpin_analysis.comparison.changes.groups import Side
from toolpin_analysis.model import comparison as experiments
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.verification import Measure
from toolpin_analysis.platforms import model_of
from toolpin_analysis.replay.forecast import Forecast


def predicted_savings(evidence: Evidence, forecast: Forecast, before: Side, after: Side) -> dict[str, Figure | None]:
    """By the code of a measure."""
    if not (before.sessions & forecast.replay.sessions).any():
        return {}
    was, would = (forecast.figures(side.plan, before.sessions) for side in (before, after))
    found = {"searches": _less(was.searches, would.searches)}
    # Definitions are sized for the model now in use, which says little about a model with another tokenizer.
    if before.model < 0 or model_of(evidence.models[before.model]).tokenizer == model_of(evidence.model).tokenizer:
        saving = forecast.saving(after.plan, before.plan, before.sessions)
        found |= {code: getattr(saving, code) for code in ("cost_usd", "search_seconds", "score")}
        found["first_prompt_tokens"] = _less(was.first_prompt_tokens, would.first_prompt_tokens)
    return found


def as_saving(measure: experiments.Measure, predicted: Figure | None) -> Measure:
    difference, unit = measure.difference, measure.unit
    return Measure(
        code=measure.code,
        label=measure.label,
        unit="count" if unit == "share" or unit == "score" else unit,
        before=measure.control,
        after=measure.treatment,
        saving=Figure(0 - difference.value, 0 - difference.high, 0 - difference.low, difference.basis),
        predicted_saving=predicted,
    )


def _less(was: Figure | None, would: Figure | None) -> Figure | None:
    if was is None or would is None:
        return None
    return Figure(was.value - would.value, was.value - would.high, was.value - would.low, would.basis)
