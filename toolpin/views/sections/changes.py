"""One cohort over time: its changes and experiments by date, its days as charts, and what it has saved."""

from collections.abc import Iterator
from datetime import datetime

from markupsafe import Markup

from toolpin.views.blocks import (
    Amount,
    Badge,
    Block,
    Bullets,
    Charts,
    Dated,
    Listing,
    Muted,
    Paragraph,
    Row,
    Section,
    Table,
    Timeline,
)
from toolpin.views.subjects import Subject
from toolpin.views.words import changes, experiments
from toolpin.views.words.dates import day, minute
from toolpin.views.words.effects import difference
from toolpin.views.words.savings import saved_so_far
from toolpin_analysis import display
from toolpin_analysis.cohorts import cohort_key
from toolpin_analysis.comparison.changes.journal import is_quiet
from toolpin_analysis.lineage import changes_leading_to, earlier_cohorts
from toolpin_analysis.model.changes import Change, ToolEdit
from toolpin_analysis.model.comparison import Experiment

_MOST_QUIET, _MOST_CHANGES, _MOST_EXPERIMENTS = 5, 20, 8
_MOST_TOOLS = 5
_LONGEST_DESCRIPTION = 1200


def timeline(subject: Subject, alone: bool = True) -> Section:
    """The newest comes first. A timeline that is `alone` on its page includes earlier models, and has anchors."""
    every = changes_leading_to(subject.agent, subject.cohort) if alone else subject.cohort.changes
    shown = _shown(every)
    dated = [(change.at, _change(change, subject, alone)) for change in shown]
    dated += [(began, _experiment(tried, began)) for tried, began in _experiments(subject)]
    dated.sort(key=lambda each: each[0], reverse=True)
    more = "Earlier changes are left out here. `toolpin changes` has them all, from the same logs or store."
    return Section(
        "Timeline",
        Paragraph(saved_so_far(subject.cohort)),
        Paragraph(_saved_by_agent(subject), tone="small"),
        Timeline([item for _, item in dated]),
        Bullets([more] if len(shown) < len(every) else [], "small"),
    )


def by_day(subject: Subject) -> Section:
    cohort, earlier = subject.cohort, earlier_cohorts(subject.agent, subject.cohort)
    if len({each.day for one in (cohort, *earlier) for each in one.days}) < 2:
        return Section("")

    def draw() -> list[Markup]:
        from toolpin.views.daily_charts import daily_charts

        return daily_charts(cohort, earlier, changes_leading_to(subject.agent, cohort))

    caption = "Each point is the sessions that began on one day, in UTC. An upright line is a change, and is red if "
    caption += "things got worse." + (" Grey points are from the model before this one." if earlier else "")
    return Section("By day", Charts(draw, caption))


def _shown(every: list[Change]) -> list[Change]:
    """Harm comes before all else, because an alert links to it."""
    notable = sorted((each for each in every if not is_quiet(each)), key=lambda each: not each.hurts)
    return [*notable[:_MOST_CHANGES], *[each for each in every if is_quiet(each)][:_MOST_QUIET]]


def _saved_by_agent(subject: Subject) -> str:
    agent, cohort = subject.agent, subject.cohort
    if agent.saved_usd is None or (agent.saved_usd, agent.bill_usd) == (cohort.saved_usd, cohort.bill_usd):
        return ""
    return f"Over every model and environment: {saved_so_far(agent)}"


def _change(change: Change, subject: Subject, anchored: bool) -> Dated:
    is_own = cohort_key(change.model, None) == cohort_key(subject.cohort.model, None)
    head = Paragraph(
        Badge(changes.badge(change), changes.style(change)),
        changes.what(change),
        None if is_own else Muted(f"This was on {change.model}."),
    )
    said, edits = Paragraph(Muted(changes.grounds(change))), _edits(change)
    seen: list[Block] = [head]
    folded = [_measures(change), _tool_effects(change), _groups(change)]
    if is_quiet(change):
        folded = [said, edits, *folded]
    elif "tools_reworded" in change.kinds:
        seen += [said, edits]
    else:
        seen.append(said)
        folded.append(edits)
    more = Section("Details", *folded, layout="extra" if is_quiet(change) else "folded")
    return Dated(
        minute(change.at),
        Section("", *seen),
        changes.style(change),
        changes.anchor(change.id) if anchored else "",
        more,
    )


def _edits(change: Change) -> Listing:
    told = [each for each in change.edits if each.description_before or each.description_after]
    return Listing(["Tool", "Description before", "Description after"], list(map(_edit, told[:_MOST_TOOLS])))


def _edit(edit: ToolEdit) -> list[Paragraph]:
    def described(description: str | None, absent: bool) -> Paragraph:
        if description is None:
            return Paragraph(Muted("Not offered." if absent else "Not in the log."))
        return Paragraph(description[:_LONGEST_DESCRIPTION] + ("…" if description[_LONGEST_DESCRIPTION:] else ""))

    return [
        Paragraph(edit.tool, Muted("Its parameters changed.") if edit.parameters_changed else None),
        described(edit.description_before, edit.kind == "tools_added"),
        described(edit.description_after, edit.kind == "tools_removed"),
    ]


def _measures(change: Change) -> Table:
    """It has no rows while the sessions are so few that the ranges would say nothing."""
    measures = [] if change.cause == "few_sessions" else change.measures
    promised = any(each.predicted_saving for each in measures)
    rows = []
    for measure in (each for each in measures if each.unit not in ("share", "score")):
        unit = display.UNITS[measure.unit]
        savings = [measure.saving, measure.predicted_saving] if promised else [measure.saving]
        differences = [difference(saved, unit) if saved else "" for saved in savings]
        title = display.capitalized(measure.label)
        rows.append(Row(title, [Amount(measure.before, unit), Amount(measure.after, unit), *differences]))
    if promised:
        return Table("Per session, with 95% ranges (90% for promises)", ["Before", "After", "Got", "Promised"], rows)
    return Table("Per session, with 95% ranges", ["Before", "After", "Difference"], rows)


def _tool_effects(change: Change) -> Table:
    rows = [
        Row(
            each.tool,
            list(
                map(display.count, (each.sessions_before, each.sessions_after, each.retried_before, each.retried_after))
            ),
        )
        for each in change.tool_effects[:_MOST_TOOLS]
    ]
    headings = ["Called it before", "Called it after", "Searched again before", "Searched again after"]
    return Table("Sessions, by tool", headings, rows)


def _groups(change: Change) -> Block:
    groups = [
        f"{group.role.capitalize()}: {group.label}{f' on {group.model}' if group.model else ''}, "
        f"{display.plural(group.sessions, 'session')} from {day(group.first_seen)}."
        for group in change.groups
        if group.role
    ]
    return Bullets(groups, "small")


def _experiments(subject: Subject) -> Iterator[tuple[Experiment, datetime]]:
    for tried in subject.cohort.experiments[:_MOST_EXPERIMENTS]:
        if began := tried.events[0].time if tried.events else tried.first_seen:
            yield tried, began


def _experiment(tried: Experiment, began: datetime) -> Dated:
    head = Paragraph(Badge(experiments.badge(tried), tried.status), f"The experiment {tried.name} began.")
    later = " ".join(experiments.history(tried)[1:])
    return Dated(minute(began), Section("", head, Paragraph(Muted(later) if later else None)), tried.status)
