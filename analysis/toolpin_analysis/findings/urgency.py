"""Which findings cannot wait, and which cost so much that they belong at the top of a report."""

from datetime import timedelta

from toolpin_analysis.findings import URGENT, harm
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_analysis.ranking import active_cohorts

_OVER_AFTER = timedelta(days=7)
_COSTLY_SHARE = 0.1  # of a cohort's bill


def is_pressing(agent: AgentResult, finding: Finding) -> bool:
    return finding.code in URGENT and not _is_over(agent, finding)


def pressing_findings(agent: AgentResult) -> list[tuple[CohortResult, Finding]]:
    """Each cohort's harm, and one of every other code, from the first cohort that has it."""
    found: dict[tuple[str, int], tuple[CohortResult, Finding]] = {}
    for place, cohort in enumerate(active_cohorts(agent)):
        for finding in cohort.findings:
            if is_pressing(agent, finding):
                found.setdefault((finding.code, place if finding.code in harm.CODES else 0), (cohort, finding))
    return list(found.values())


def worse_setups(agent: AgentResult) -> list[tuple[CohortResult, Change]]:
    """The cohorts that still run a setup which made them worse. One that does harm has a finding instead."""
    latest = ((cohort, cohort.verification) for cohort in active_cohorts(agent))
    return [
        (cohort, change)
        for cohort, change in latest
        if change and change.status == "worse" and not (change.rolled_back_at or change.hurts)
    ]


def costly_findings(agent: AgentResult) -> list[tuple[float, CohortResult, Finding]]:
    """Each with the dollars that it wastes over all sessions. A cohort can have the right setup and still overpay."""
    priced = (
        (_waste(agent, cohort, each), cohort, each) for cohort in active_cohorts(agent) for each in cohort.findings
    )
    return [each for each in priced if each[0]]


def _waste(agent: AgentResult, cohort: CohortResult, finding: Finding) -> float:
    """0 if it is a small part of the bill, is over, is pressing, or would go with the advised change."""
    saving, bill = finding.cost and finding.cost.cost_usd, cohort.strategies.current.cost_usd
    covered = is_pressing(agent, finding) or (cohort.verdict.change and not finding.code.startswith("cache_"))
    if not saving or not bill or covered or _is_over(agent, finding) or saving.low < _COSTLY_SHARE * bill.value:
        return 0
    return saving.value * cohort.sessions


def _is_over(agent: AgentResult, finding: Finding) -> bool:
    """The finding has not shown in the last week of the agent's traffic."""
    last_seen = finding.evidence.get("last_seen")
    return isinstance(last_seen, str) and last_seen < f"{agent.last_seen - _OVER_AFTER:%Y-%m-%d}"
