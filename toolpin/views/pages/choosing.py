"""Finding what a page's address names."""

from datetime import UTC, datetime, time

from fastapi import HTTPException

from toolpin.views.pages.site import Site
from toolpin.views.report import Report
from toolpin.views.subjects import Subject
from toolpin_analysis.cohorts import cohort_name, cohort_of, key_of


def find_subject(site: Site, name: str, cohort: str, since: datetime | None) -> tuple[Report, Subject, datetime | None]:
    """The default is the lead cohort. If the agent has only older traffic, the period moves back to that."""
    report = site.report(since, name)
    if older := next((each for each in report.older if each.agent == name), None):
        return find_subject(site, name, cohort, datetime.combine(older.since, time(), UTC))
    agent = next(iter(report.named(name)), None)
    if agent is None:
        raise HTTPException(404, f"This period has no agent named “{name}”.")
    if not cohort:
        return report, Subject(agent, cohort_of(agent)), since
    for each in agent.cohorts:
        # An alert may name the model without its date.
        if cohort in (
            cohort_name(each.model, each.environment),
            cohort_name(*key_of(each)),
        ):
            return report, Subject(agent, each), since
    raise HTTPException(404, f"{name} has no cohort “{cohort}” in this period.")
