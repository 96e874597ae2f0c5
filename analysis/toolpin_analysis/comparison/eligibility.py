"""Which of the sessions that carry an experiment's label may decide it, and in which cohort."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from toolpin_analysis.cohorts import Key, cohort_key
from toolpin_analysis.comparison.history import period_of, shares_around
from toolpin_analysis.model.comparison import Exclusion
from toolpin_analysis.model.evidence import Evidence, Flags, Ints, Texts
from toolpin_analysis.model.policy import ExperimentDesign

# The arms differ in model if each arm's usual model is this rare in the other arm.
_STRAY_SHARE = 0.1
# They also differ if this share of the treatment, and this many sessions, ran on models that the control never used.
_OWN_MODELS_SHARE, _OWN_MODELS_SESSIONS = 0.25, 5


def session_models(evidence: Evidence) -> Texts:
    return np.array([cohort_key(model, None)[0] for model in (*evidence.models, None)], np.object_)[
        evidence.sessions.model
    ]


def in_cohort(models: Texts, environments: Texts, design: ExperimentDesign | None) -> Flags:
    """A request that failed may name no model. Such a session stays in, because leaving it out could hide harm."""
    inside = np.ones(len(models), np.bool_)
    if design and design.model is not None:
        inside &= (models == cohort_key(design.model, None)[0]) | ~models.astype(np.bool_)
    if design and design.environment is not None:
        inside &= environments == (design.environment or None)
    return inside


def split_by_cohort(models: Texts, environments: Texts, treated: Flags) -> Iterator[tuple[Key, Flags]]:
    """Where the arms differ in model, an environment is judged whole, and its key has no model."""
    for environment in dict.fromkeys(environments.tolist()):
        here, named = environments == environment, models.astype(np.bool_)
        control, treatment = (Counter(models[here & named & arm].tolist()) for arm in (~treated, treated))
        if not (both := control + treatment) or _differ_in_model(control, treatment):
            yield (None, environment), here
            continue
        filled = np.where(named, models, both.most_common(1)[0][0])
        for model in both:
            yield (model, environment), here & (filled == model)


def exclusions(evidence: Evidence, chosen: Ints, design: ExperimentDesign | None) -> dict[Exclusion, Flags]:
    """By chosen session. Each session is under the first reason that applies to it."""
    sessions = evidence.sessions
    reasons: dict[Exclusion, Flags] = {"both_arms": sessions.in_both_arms[chosen]}
    if design and design.events:
        began, draw, treated = sessions.began[chosen], sessions.draw[chosen], sessions.arm[chosen] == "treatment"
        (start, end), (least, most) = period_of(design), shares_around(design, began)
        reasons |= {
            "before_start": began < start,
            "after_end": began > end,
            "wrong_arm": np.where(treated, draw >= most, draw < least),
        }
    taken = np.zeros(len(chosen), np.bool_)
    for reason, applies in reasons.items():
        reasons[reason], taken = applies & ~taken, taken | applies
    return reasons


def _differ_in_model(control: Counter[str], treatment: Counter[str]) -> bool:
    if not control or not treatment:
        return False

    def is_rare_in(arm: Counter[str], other: Counter[str]) -> bool:
        return arm[other.most_common(1)[0][0]] < _STRAY_SHARE * arm.total()

    own = sum(count for model, count in treatment.items() if model not in control)
    has_own_models = own >= max(_OWN_MODELS_SESSIONS, _OWN_MODELS_SHARE * treatment.total())
    return has_own_models or (is_rare_in(control, treatment) and is_rare_in(treatment, control))
