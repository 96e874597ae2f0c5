"""The entry of an agent with several cohorts: counts of all its traffic, around the lead cohort's advice."""

from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.counts.activity import measure_activity
from toolpin_analysis.counts.usage import count_tokens, tool_use_of_all
from toolpin_analysis.findings import URGENT
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.result import CohortResult, Finding, Usage


def usage_of_all(evidence: Evidence, cohorts: list[CohortResult], now: float) -> dict[str, Any]:
    """The fields of a Usage."""
    lead, searches, times = cohorts[0], evidence.searches, evidence.requests.time
    if lead.requests == len(times):
        return {field: getattr(lead, field) for field in Usage.__struct_fields__}
    tools = tool_use_of_all(evidence, cohorts)
    empty, fruitless = int(searches.empty.sum()), int(searches.fruitless.sum())
    return dict(  # noqa: C408
        agent=lead.agent,
        team=lead.team,
        first_seen=datetime.fromtimestamp(int(times.min()), UTC),
        last_seen=datetime.fromtimestamp(int(times.max()), UTC),
        sessions=len(evidence.sessions),
        requests=len(times),
        tokens=count_tokens(evidence),
        tools=tools,
        most_used=[tool.name for tool in tools[:5] if tool.calls],
        search=replace(lead.search, count=len(searches.request), empty=empty, fruitless=fruitless),
        activity=measure_activity(evidence, now),
    )


def findings_of_all(cohorts: list[CohortResult]) -> list[Finding]:
    """One for each code. Another cohort's names it, and has no cost: that is for a session of its own."""
    findings = {finding.code: finding for finding in cohorts[0].findings}
    for cohort in cohorts[1:]:
        for finding in cohort.findings:
            text = f"On {cohort_name(cohort.model, cohort.environment)}: {finding.text}"
            findings.setdefault(finding.code, replace(finding, text=text, cost=None))
    return sorted(findings.values(), key=lambda finding: finding.code not in URGENT)
