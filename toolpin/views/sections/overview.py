"""The top of a report, of its mail and of the fleet page: what went wrong, what to do, and what changed."""

from collections.abc import Sequence

from toolpin.views.blocks import Badge, Entries, Entry, Gain, Muted, Paragraph, Section
from toolpin.views.sections import proof
from toolpin.views.sections.account import what_changed
from toolpin.views.sections.advice import gain
from toolpin.views.sections.trouble import recent_experiments, troubles
from toolpin.views.subjects import Subject, ranked, subjects_of
from toolpin.views.words import advice
from toolpin.views.words.effects import effects
from toolpin.views.words.savings import NOTABLE_SHARE, share_to_gain
from toolpin_analysis import display
from toolpin_analysis.findings.urgency import costly_findings
from toolpin_analysis.model.result import AgentResult, CohortState

_MOST_COSTLY = 3
_ROWS_FOR_AN_ENTRY = 2  # A row of a table takes about half the room of an entry in a list.


def in_state(agents: Sequence[AgentResult], *states: CohortState) -> list[Subject]:
    """The largest gain first."""
    return ranked(each for agent in agents for each in subjects_of(agent) if each.cohort.state in states)


def overview_sections(agents: Sequence[AgentResult], most: int | None = None, elsewhere: str = "") -> list[Section]:
    """With `most`, a list stops there, and says that the rest is `elsewhere`."""

    def listed(title: str, items: list[Entry]) -> Section:
        rest = len(items[most:]) if most else 0
        more = Entry([Paragraph(f"And {rest:,} more {elsewhere}.", tone="small")]) if rest else None
        return Section(title, Entries(items[:most], rest=more))

    costly = [(waste, Subject(a, cohort), found) for a in agents for waste, cohort, found in costly_findings(a)]
    costly.sort(key=lambda each: -each[0])
    trying = [each for agent in agents for each in recent_experiments(agent, failed=False)]
    sections = [
        listed("What went wrong", [_entry(each.subject, each.text, each.action) for each in troubles(agents)]),
        _to_do(in_state(agents, "change"), most),
        listed("Also worth fixing", [_entry(whose, one.text, one.action) for _, whose, one in costly[:_MOST_COSTLY]]),
        listed("Advice left out of the totals", list(map(_waiting, in_state(agents, "held", "stopped")))),
        what_changed(agents, most and most * _ROWS_FOR_AN_ENTRY),
        listed("Experiments", [Entry([Paragraph(whose), proof.experiment_summary(tried)]) for whose, tried in trying]),
    ]
    return [section for section in sections if section]


def _to_do(changes: list[Subject], most: int | None) -> Section:
    if len(changes) == 1:  # Its gain is the total, and is shown once.
        return Section("What to do this week", Entries([Entry(_task(changes[0]).paragraphs)]), gain(changes[0].cohort))
    counted = [each for each in changes if each.cohort.weekly_saving]
    which = "every change" if len(counted) == len(changes) else f"{len(counted):,} of the changes"
    rest = None
    if most and (smaller := changes[most:]):
        rest = Entry([Paragraph(f"And {display.plural(len(smaller), 'smaller change')}.")], _total(smaller, "Per week"))
    share = _of_the_bill(counted, "the bill of those agents")
    return Section(
        "What to do this week",
        _total(counted, f"Per week, with {which} made"),
        Paragraph(share, tone="small"),
        Entries(list(map(_task, changes[:most])), ranked=True, rest=rest),
    )


def _total(changes: list[Subject], period: str) -> Gain | None:
    savings = [each.cohort.weekly_saving for each in changes if each.cohort.weekly_saving]
    return Gain(period, effects(*savings)) if savings else None


def _of_the_bill(changes: list[Subject], bill: str) -> str:
    share = share_to_gain([each.cohort for each in changes])
    if share is None or abs(share) < NOTABLE_SHARE:
        return ""
    return f"That {'cuts' if share > 0 else 'raises'} {bill} by {display.percent(abs(share))}."


def _task(subject: Subject) -> Entry:
    cohort = subject.cohort
    small = Badge("Small gain", "") if cohort.weekly_saving and not cohort.worth_alerting else None
    paragraphs = [
        Paragraph(subject, small),
        Paragraph(f"{advice.action(cohort)}.", _of_the_bill([subject], "its bill")),
    ]
    if not cohort.weekly_saving:
        why = "Its gain is given per session, since toolpin cannot tell how many sessions it has in a week."
        paragraphs.append(Paragraph(why, tone="small"))
    return Entry(paragraphs, gain(cohort))


def _entry(subject: Subject, text: str, aside: str) -> Entry:
    return Entry([Paragraph(subject), Paragraph(text, Muted(aside))])


def _waiting(subject: Subject) -> Entry:
    return _entry(subject, f"{advice.action(subject.cohort)}.", advice.why_waiting(subject.cohort))
