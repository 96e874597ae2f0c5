"""What a change did: the one comparison's judgement of its two sides, as the figures of a change."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from toolpin_analysis.comparison.changes.prediction import Predicted, against_prediction
from toolpin_analysis.comparison.changes.sides import lay_out
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.comparison.decision import FEWEST_FOR_GUARDRAILS, NEGLIGIBLE_GAIN, SCORE_ALPHA
from toolpin_analysis.comparison.judging import Judgement, judge
from toolpin_analysis.comparison.measures import as_measure
from toolpin_analysis.comparison.observed import cold_cache_dollars
from toolpin_analysis.comparison.samples import Rules
from toolpin_analysis.model import comparison
from toolpin_analysis.model.changes import BeforeAndAfter, ChangeCause, Design, FallenUse, Harm, Status, ToolEffect
from toolpin_analysis.model.comparison import STATUS_OF, Cause
from toolpin_analysis.model.evidence import Flags, Ints
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.stats.contrast import contrast

_OWN_STATUS: dict[ChangeCause, Status] = {
    "below_prediction": "partly",
    "less_work": "partly",
    "prompt_unchanged": "no_effect",
    "confounded": "confounded",
    "success_rose": "worked",
    "fewer_failures": "worked",
    "fewer_retries": "worked",
    "more_retries": "worse",
}
_STATUS: dict[comparison.Status, Status] = {
    "better": "worked",
    "worse": "worse",
    "harmful": "worse",
    "no_difference": "no_effect",
}
_MOST_EFFECTS = 10
_OWN_ALPHA = 0.005  # This is for retries, and for what improved.
_NOTABLE_IN_RETRIES = 0.1  # This is a share of the sessions that call the tool.


class Effects:
    """`sessions` are indexes into the agent's, in order, and the flags align with them."""

    def __init__(
        self, study: Study, sessions: Ints, treated: Flags, ended: Flags, watched: list[str], comparisons: int
    ) -> None:
        self._study, self._watched, policy = study, watched, study.policy
        design, layout = lay_out(treated, ended, study.evidence.sessions.began[sessions], policy.min_sessions)
        self.design: Design = design
        self._sessions, self._layout = sessions, layout
        self._alpha, self._score_alpha = _OWN_ALPHA / comparisons, SCORE_ALPHA / comparisons
        self._before, self._after = (sessions[layout.counted & side] for side in (~treated, treated))
        observed = study.observed_of(sessions, watched)
        samples = observed.samples
        if design == "concurrent":
            has_it = np.isin(np.arange(len(study.requests)), sessions[treated])
            cold = cold_cache_dollars(study.evidence, study.forecast.estimates.prices, has_it)
            samples = replace(samples, cold_cache=cold[sessions])
        if (layout.counted & ~treated & ~np.isnan(samples.outcome)).sum() < FEWEST_FOR_GUARDRAILS:
            # Outcomes that began with the change have nothing to be held against, and spoil no other figure.
            samples = replace(samples, outcome=np.full_like(samples.outcome, np.nan))
        drop = policy.max_success_drop / 100
        rules = Rules(policy.min_sessions, drop, outcomes_may_grow=design == "observed", comparisons=comparisons)
        self.judged: Judgement = judge(replace(observed, samples=samples), layout, rules)

    def fields(self, predicted: Predicted, confounded: bool) -> dict[str, Any]:
        """The fields of a Change. If it is `confounded`, its setup gets no credit, though harm is still harm."""
        judged, harms = self.judged, self.harms()
        effects = sorted(map(self._tool_effect, self._watched), key=lambda effect: effect.retries is None)
        cause: ChangeCause = against_prediction(judged, predicted)
        if harms:
            cause = harms[0].code
        elif confounded:
            cause = "confounded"
        elif cause == "success_unsure" and self._gains():
            cause = "gain_with_success_unsure"
        elif cause in ("unclear", "no_difference") and (improvement := self._improvement()):
            cause = improvement
        elif cause in ("unclear", "no_difference") and not predicted:
            # One tool's retries are too small a part of a session for the score to show them.
            ways = {effect.retries for effect in effects}
            cause = "more_retries" if "rose" in ways else "fewer_retries" if "fell" in ways else cause
        calls = as_measure("calls", "Tool calls per session", "count", judged.decision.calls)
        measures = [each for each in (*judged.measures, calls) if each and each.code != "score"]
        return {
            "status": "worse" if harms else _status(cause),
            "cause": cause,
            "design": self.design,
            "before": judged.control,
            "after": judged.treatment,
            "min_sessions": self._study.policy.min_sessions,
            "measures": [_measure(each, predicted.get(each.code)) for each in measures],
            "tool_effects": effects[:_MOST_EFFECTS],
            "fallen_use": [_fallen(each) for each in judged.regressions if each.kind == "tool"],
            "harms": harms,
        }

    def harms(self) -> list[Harm]:
        """Success comes first, then its tasks and the tools, then the other guardrails."""
        judged = self.judged
        found: list[tuple[Cause, str | None]] = [("success", None)] if judged.decision.success_fell[-1] else []
        for each in (each for each in judged.regressions if each.clear):
            found.append(("task" if each.kind == "task" else "fallen_use", each.name))
        if (
            judged.status == "harmful"
            and judged.cause not in dict(found)
            and judged.cause not in ("task", "fallen_use")
        ):
            found.append((judged.cause, None))
        return [self._harm(code, name) for code, name in found]

    def _gains(self) -> bool:
        score = self.judged.decision.score
        is_notable = -score.value[-1] > NEGLIGIBLE_GAIN * score.means[0][-1]
        return bool(is_notable and score.bounds(self._score_alpha)[1][-1] < 0)

    def _improvement(self) -> ChangeCause | None:
        """The comparison guards these shares against harm, and a change may as well have mended them."""
        decision, least = self.judged.decision, self._study.policy.max_success_drop / 100
        if decision.success.value[-1] > least and decision.success.moved(1, self._alpha)[-1]:
            return "success_rose"
        failures = (decision.guardrails[code] for code in ("errors", "failed_calls"))
        fell = any(each.value[-1] < -least and each.moved(-1, self._alpha / 2)[-1] for each in failures)
        return "fewer_failures" if fell else None

    def _harm(self, code: Cause, name: str | None) -> Harm:
        before, after = (self._study.signal(code, name, side) for side in (self._before, self._after))
        return Harm(
            code=code,
            name=name,
            before=int(np.nansum(before)),
            before_of=int((~np.isnan(before)).sum()),
            after=int(np.nansum(after)),
            after_of=int((~np.isnan(after)).sum()),
        )

    def _tool_effect(self, name: str) -> ToolEffect:
        calling = self._study.calling(name)
        retrying = self._study.retrying(name) & calling
        way: Literal["fell", "rose"] | None = None
        if retrying[self._sessions].any():
            share = contrast(self._layout, np.where(calling, retrying, np.nan)[self._sessions], of_shares=True)
            if abs(share.value[-1]) > _NOTABLE_IN_RETRIES and share.counts.min() >= FEWEST_FOR_GUARDRAILS:
                rose, fell = (share.moved(each, self._alpha / len(self._watched))[-1] for each in (1, -1))
                way = "rose" if rose else "fell" if fell else None
        return ToolEffect(
            tool=name,
            sessions_before=int(calling[self._before].sum()),
            sessions_after=int(calling[self._after].sum()),
            retried_before=int(retrying[self._before].sum()),
            retried_after=int(retrying[self._after].sum()),
            retries=way,
        )


def _status(cause: ChangeCause) -> Status:
    shared: comparison.Status = next((status for each, status in STATUS_OF.items() if each == cause), "measuring")
    return _OWN_STATUS.get(cause) or _STATUS.get(shared, "measuring")


def _measure(measure: comparison.Measure, predicted: Figure | None) -> BeforeAndAfter:
    difference = measure.difference
    return BeforeAndAfter(
        code=measure.code,
        label=measure.label,
        unit=measure.unit,
        before=measure.control,
        after=measure.treatment,
        saving=Figure(0 - difference.value, 0 - difference.high, 0 - difference.low, difference.basis),
        predicted_saving=predicted,
    )


def _fallen(fall: comparison.Regression) -> FallenUse:
    return FallenUse(
        tool=fall.name,
        sessions_before=fall.control,
        sessions_after=fall.treatment,
        share_before=fall.control / fall.control_of,
        share_after=fall.treatment / fall.treatment_of,
    )
