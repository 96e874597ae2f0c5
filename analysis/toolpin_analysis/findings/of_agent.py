"""An agent's findings, which cover all its cohorts."""

from msgspec.structs import replace

from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.findings import URGENT
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.result import CohortResult


def findings_of_all(cohorts: list[CohortResult]) -> list[Finding]:
    """One finding for each code. One from a cohort other than the lead names that cohort, and has no cost."""
    findings = {finding.code: finding for finding in cohorts[0].findings}
    for cohort in cohorts[1:]:
        for finding in cohort.findings:
            text = f"On {cohort_name(cohort.model, cohort.environment)}: {finding.text}"
            findings.setdefault(finding.code, replace(finding, text=text, cost=None))
    return sorted(findings.values(), key=lambda finding: finding.code not in URGENT)
