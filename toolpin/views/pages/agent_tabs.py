"""The parts of a cohort's page. Each is a tab with an address of its own."""

import shlex
from collections.abc import Callable
from typing import Literal, NamedTuple

from toolpin.views.blocks import Bullets, Entries, Entry, Link, Paragraph, Section
from toolpin.views.sections import advice, changes, proof, searches, tools, traffic
from toolpin.views.subjects import Subject
from toolpin.views.tool_list import tool_totals
from toolpin.views.words.adoption import how_far_adopted
from toolpin_analysis.model.result import CohortResult

TabName = Literal["", "findings", "tools", "changes", "experiments", "what-if"]
_MOST_TOOLS = 20
_MOST_EXPERIMENTS = 10


class Tab(NamedTuple):
    title: str
    sections: Callable[[Subject], list[Section]]
    count: Callable[[Subject], int] = lambda _: 0
    when_empty: str = ""


def _overview(subject: Subject) -> list[Section]:
    """What follows the first screen."""
    cohort = subject.cohort
    return [
        _reasons(cohort),
        advice.pins(cohort),
        advice.pins_by_task(cohort),
        advice.worth_trying(cohort),
        traffic.tool_shares(cohort),
        advice.curve(cohort),
        advice.strategies(cohort),
    ]


def _reasons(cohort: CohortResult) -> Section:
    said = cohort.verdict
    reasons = Bullets([reason.text for reason in said.reasons if reason.text not in said.summary])
    return Section("Why", reasons, Paragraph(how_far_adopted(cohort), tone="small"))


def _findings(subject: Subject) -> list[Section]:
    return [traffic.findings(subject), searches.unmet_needs(subject.cohort), traffic.gaps(subject.cohort)]


def _tools(subject: Subject) -> list[Section]:
    cohort, every = subject.cohort, tool_totals([subject.cohort])
    whole = Link(f"All {len(every):,} tools", "tools", {"agent": cohort.agent, "cohort": subject.cohort_name})
    return [
        tools.most_used(every[:_MOST_TOOLS], cohort.sessions, subject),
        Section("", Entries([Entry([], links=[whole])] if every[_MOST_TOOLS:] else [])),
        traffic.servers(cohort),
        traffic.use(cohort),
    ]


def _experiments(subject: Subject) -> list[Section]:
    """The live ones come first, and then the latest."""
    every = subject.cohort.experiments
    sections = list(map(proof.experiment, every[:_MOST_EXPERIMENTS]))
    if every[_MOST_EXPERIMENTS:]:
        command = shlex.join(["toolpin", "experiment", "status", "--agent", subject.agent.agent, "--json"])
        rest = f"These are the latest {_MOST_EXPERIMENTS} of {len(every):,} experiments. For all, run: {command}"
        sections.append(Section("", Paragraph(rest, tone="small")))
    return [*sections, proof.success(subject.cohort)]


TABS: dict[TabName, Tab] = {
    "": Tab("Verdict", _overview),
    "findings": Tab(
        "Findings",
        _findings,
        lambda subject: len(subject.cohort.findings) + len(subject.cohort.needs),
        "Nothing in this traffic needs a look.",
    ),
    "tools": Tab("Tools", _tools),
    "changes": Tab(
        "Changes",
        lambda subject: [changes.by_day(subject), changes.timeline(subject)],
        when_empty="No change of setup, model, release or tool list has been seen.",
    ),
    "experiments": Tab(
        "Experiments",
        _experiments,
        lambda subject: len(subject.cohort.experiments),
        "No experiment has run, and no session has reported an outcome.",
    ),
    "what-if": Tab("What if", lambda _: []),
}
