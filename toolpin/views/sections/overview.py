"""The top of a report, of its mail and of the fleet page: what to do, and what else needs attention."""

from collections.abc import Sequence
from datetime import timedelta

from toolpin.views.blocks import Badge, Entries, Entry, Gain, Muted, Paragraph, Section
from toolpin.views.sections import proof
from toolpin.views.sections.advice import gain
from toolpin.views.subjects import Subject, ranked, subjects_of
from toolpin.views.words import advice
from toolpin.views.words.effects import effects
from toolpin_analysis import display
from toolpin_analysis.findings.urgency import costly_findings, pressing_findings
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.result import AgentResult, CohortState, Finding

_MOST_COSTLY = 5
_WEEK = timedelta(days=7)


def in_state(agents: Sequence[AgentResult], *states: CohortState) -> list[Subject]:
    """The largest gain first."""
    return ranked(each for agent in agents for each in subjects_of(agent) if each.cohort.state in states)


def overview_sections(agents: Sequence[AgentResult], most: int | None = None, elsewhere: str = "") -> list[Section]:
    """With `most`, a list stops there, and says that the rest is `elsewhere`."""

    def listed(title: str, items: list[Entry]) -> Section:
        rest = len(items[most:]) if most else 0
        more = Entry([Paragraph(f"And {rest:,} more {elsewhere}.", tone="small")]) if rest else None
        return Section(title, Entries(items[:most], rest=more))

    subjects = [each for agent in agents for each in subjects_of(agent)]
    broken = [(Subject(agent, cohort), found) for agent in agents for cohort, found in pressing_findings(agent)]
    costly = [(waste, Subject(a, cohort), found) for a in agents for waste, cohort, found in costly_findings(a)]
    costly.sort(key=lambda each: -each[0])
    sections = [
        *_to_do(in_state(agents, "change"), most),
        listed("Problems to fix", [_finding(*each) for each in broken]),
        listed("Also worth fixing", [_finding(subject, found) for _, subject, found in costly[:_MOST_COSTLY]]),
        listed("Experiments", [entry for agent in agents for entry in _experiments(agent)]),
        listed("Advice left out of the totals", list(map(_waiting, in_state(agents, "held", "stopped")))),
        listed("How earlier changes turned out", [entry for each in subjects for entry in _last_change(each)]),
    ]
    return [section for section in sections if section]


def _to_do(changes: list[Subject], most: int | None) -> list[Section]:
    if not changes:
        return []
    counted = sum(bool(each.cohort.weekly_saving) for each in changes)
    which = "every change" if len(changes) > 1 else "the change"
    if counted < len(changes):
        which = f"{counted:,} of the changes"
    rest = None
    if most and (smaller := changes[most:]):
        rest = Entry([Paragraph(f"And {display.plural(len(smaller), 'smaller change')}.")], _total(smaller, "Per week"))
    return [
        Section("", _total(changes, f"Per week, with {which} made")),
        Section("What to do this week", Entries(list(map(_task, changes[:most])), ranked=True, rest=rest)),
    ]


def _total(changes: list[Subject], period: str) -> Gain | None:
    savings = [each.cohort.weekly_saving for each in changes if each.cohort.weekly_saving]
    return Gain(period, effects(*savings)) if savings else None


def _task(subject: Subject) -> Entry:
    cohort = subject.cohort
    small = Badge("Small gain", "") if cohort.weekly_saving and not cohort.worth_alerting else None
    paragraphs = [Paragraph(subject, small), Paragraph(f"{advice.action(cohort)}.")]
    if not cohort.weekly_saving:
        why = "The gain is for one session, and is not in the total: the traffic is too short for a weekly figure."
        paragraphs.append(Paragraph(why, tone="small"))
    return Entry(paragraphs, gain(cohort))


def _finding(subject: Subject, finding: Finding) -> Entry:
    return Entry([Paragraph(subject), Paragraph(finding.text, Muted(finding.action))])


def _experiments(agent: AgentResult) -> list[Entry]:
    """One whose arms differ in model belongs to several cohorts, and is listed under the first."""
    subjects = subjects_of(agent)
    return [
        Entry([Paragraph(subject), proof.experiment_summary(tried)])
        for tried in agent.experiments
        if _is_recent(agent, tried)
        for subject in [next((each for each in subjects if tried in each.cohort.experiments), subjects[0])]
    ]


def _is_recent(agent: AgentResult, tried: Experiment) -> bool:
    """It is live, or had a session or changed its state in the last week of the agent's traffic."""
    times = [time for time in (tried.last_seen, *(event.time for event in tried.events)) if time]
    return tried.state in ("running", "promoted") or max(times, default=agent.last_seen) > agent.last_seen - _WEEK


def _waiting(subject: Subject) -> Entry:
    cohort = subject.cohort
    return Entry([Paragraph(subject), Paragraph(f"{advice.action(cohort)}.", Muted(advice.why_waiting(cohort)))])


def _last_change(subject: Subject) -> list[Entry]:
    checked = subject.cohort.verification
    if checked is None or subject.cohort.experiments:
        return []
    return [Entry([Paragraph(subject), proof.change_summary(checked)])]
