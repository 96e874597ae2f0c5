"""After a change of model, a cohort with too few sessions starts from the advice for the model before it."""

from msgspec.structs import replace

from toolpin_analysis.cohorts import cohort_key, key_of
from toolpin_analysis.configs import configs_for
from toolpin_analysis.model.advice import Reason, Saving, Verdict
from toolpin_analysis.model.result import CohortResult

_ABOUT_ITSELF = ("change_hurt", "last_change", "success_lately", "too_few_sessions", "unpriced_model")


def with_inherited_advice(cohort: CohortResult, cohorts: list[CohortResult]) -> CohortResult:
    own, codes = cohort.verdict, {reason.code for reason in cohort.verdict.reasons}
    earlier = _forerunner(cohort, cohorts) if "too_few_sessions" in codes else None
    if earlier is None or earlier.verdict.strategy == "unknown" or _setup(earlier.verdict) != _setup(own):
        return cohort
    if earlier.verdict.strategy == "search" and "search_unsupported" in codes:
        return cohort
    text = (
        f"This is the advice for {earlier.model}, which had the same setup, until {cohort.model} has enough sessions."
    )
    reasons = [Reason("from_earlier_model", text), *(each for each in own.reasons if each.code in _ABOUT_ITSELF)]
    # Prices and tokens differ by model, so only the waiting carries over.
    saving = earlier.saving and Saving(None, earlier.saving.search_seconds, None, None)
    verdict = replace(earlier.verdict, reasons=reasons, flips_at_usd_per_second=None, worth_trying=None)
    advised = replace(cohort, verdict=verdict, saving=saving)
    return replace(advised, configs=configs_for(advised))


def _forerunner(cohort: CohortResult, cohorts: list[CohortResult]) -> CohortResult | None:
    model = next((each.earlier_model for each in cohort.changes if each.earlier_model), None)
    wanted = cohort_key(model, cohort.environment)
    return next((each for each in cohorts if model and key_of(each) == wanted), None)


def _setup(verdict: Verdict) -> tuple[str, set[str]]:
    return verdict.current_strategy, set(verdict.current_pins)
