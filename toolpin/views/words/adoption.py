"""How far the advised setup has spread."""

from toolpin_analysis.display import plural
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.platforms import client_of


def how_far_adopted(cohort: CohortResult) -> str:
    """Only for a coding client, whose settings reach one machine after another."""
    if (adoption := cohort.adoption) is None or not client_of(cohort.host).coding:
        return ""
    sessions = f"{adoption.on_advice:,} of {plural(adoption.sessions, 'session')}"
    return f"{sessions} since {adoption.since:%Y-%m-%d} ran the advised setup."
