"""Gauges for what changed in an agent, the harm that it did, and the savings so far."""

from collections.abc import Iterator

from toolpin_analysis.findings.urgency import worse_setups
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.result import AgentResult, CohortResult, Result
from toolpin_analysis.model.savings import Savings
from toolpin_analysis.ranking import active_cohorts
from toolpin_dashboards.metrics.samples import Sample

MAX_CHANGES = 10  # for each agent, with those that alert first

DESCRIPTIONS = {
    "change_timestamp_seconds": "When a change of setup, model, release or tools first reached a session.",
    "change_info": "How a change turned out, on what control, and whether it was rolled back.",
    "change_hurt": "1 while a change does harm to a cohort that is in use.",
    "change_worse": "1 while a cohort's last change of setup is in use and made it worse, short of harm. Otherwise 0.",
    "change_saved_usd": "Billed dollars that a change of setup has saved so far.",
    "verification_info": "How the last change of setup turned out, on what control, and whether it was rolled back.",
    "cohort_verification_info": "The same for each cohort's own last change of setup.",
    **{
        f"{whose}{name}": description.format(owner)
        for whose, owner in (("", "an agent"), ("cohort_", "a cohort"), ("team_", "a team"), ("fleet_", "all agents"))
        for name, description in (
            ("saved_usd", "Billed dollars that changes of setup have saved {} so far, with the 95% range."),
            ("bill_usd", "Dollars billed to {} since its first analysed traffic."),
        )
    },
}


def samples(agent: AgentResult) -> Iterator[Sample]:
    hurting = [(cohort, change) for cohort in active_cohorts(agent) for change in cohort.changes if change.hurts]
    for cohort, change in hurting[:MAX_CHANGES]:
        yield "change_hurt", 1, {**_of(cohort), "change": change.id}
    worse = [change for _, change in worse_setups(agent)]
    shown = {change.id: change for change in (*(change for _, change in hurting), *worse, *agent.changes)}
    for change in list(shown.values())[:MAX_CHANGES]:
        which = {**_of(change), "change": change.id}
        yield "change_timestamp_seconds", change.at.timestamp(), {**which, "kind": change.kind, "what": change.what}
        yield "change_info", 1, which | _outcome(change)
        yield "change_saved_usd", change.saved_usd.value if change.saved_usd else None, which
    if agent.verification:
        yield "verification_info", 1, _outcome(agent.verification)
    yield from _savings("", agent, {})
    for cohort in agent.cohorts:
        if cohort.verification:
            yield "cohort_verification_info", 1, _of(cohort) | _outcome(cohort.verification)
            yield "change_worse", cohort.verification in worse, {**_of(cohort), "change": cohort.verification.id}
        yield from _savings("cohort_", cohort, _of(cohort))


def totals(result: Result) -> Iterator[Sample]:
    """They include agents that have gone quiet, and count a subagent's saving once."""
    yield from _savings("fleet_", result.savings, {})
    for team, savings in result.savings_by_team.items():
        yield from _savings("team_", savings, {"team": team})


def _savings(whose: str, savings: Savings, labels: dict[str, str | None]) -> Iterator[Sample]:
    yield f"{whose}bill_usd", savings.bill_usd, labels
    if saved := savings.saved_usd:
        for bound in ("value", "low", "high"):
            yield f"{whose}saved_usd", getattr(saved, bound), {**labels, "bound": bound, "basis": saved.basis}


def _of(owner: CohortResult | Change) -> dict[str, str | None]:
    return {"model": owner.model, "environment": owner.environment}


def _outcome(change: Change) -> dict[str, str | None]:
    rolled_back = "true" if change.rolled_back_at else "false"
    return {"status": change.status, "design": change.design, "rolled_back": rolled_back}
