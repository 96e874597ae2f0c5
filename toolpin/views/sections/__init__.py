"""The sections of a result, built once for the terminal, the pages, the report and the mail.

To add one, write a function that returns a `Section`, and list it here or in `overview.py`.
"""

from toolpin.views.blocks import Section
from toolpin.views.sections import advice, changes, proof, searches, traffic
from toolpin.views.subjects import Subject


def advice_sections(subject: Subject, with_configs: bool = True) -> list[Section]:
    """What to do for one cohort, and why."""
    cohort = subject.cohort
    sections = [
        advice.verdict(cohort),
        advice.worth_trying(cohort),
        advice.pins_by_task(cohort),
        advice.pins(cohort),
        traffic.tool_shares(cohort),
        advice.curve(cohort),
        advice.strategies(cohort),
        traffic.use(cohort),
        searches.unmet_needs(cohort),
        traffic.servers(cohort),
        traffic.findings(subject),
        *(advice.configs(subject) if with_configs else []),
        traffic.gaps(cohort),
    ]
    return [section for section in sections if section]


def proof_sections(subject: Subject) -> list[Section]:
    """How that cohort's experiments and changes turned out."""
    cohort = subject.cohort
    sections = [
        *map(proof.experiment, cohort.experiments),
        changes.by_day(subject),
        changes.timeline(subject, alone=False),
        proof.success(cohort),
    ]
    return [section for section in sections if section]
