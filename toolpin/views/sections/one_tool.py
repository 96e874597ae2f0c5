"""One tool: its use over time, its description and edits, its searches, and what a pin would do."""

from collections.abc import Sequence
from datetime import UTC

from markupsafe import Markup

from toolpin.views import links
from toolpin.views.blocks import Amount, Charts, Entries, Entry, Muted, Paragraph, Row, Section, Table
from toolpin.views.subjects import Subject
from toolpin.views.tool_list import calls_by_day
from toolpin.views.words import advice, needs
from toolpin.views.words.dates import day
from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.changes import Change, ToolEdit
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.usage import ToolUse, Usage
from toolpin_collector.records import Definition

_MOST_EDITS = 10
_EDITS = {"tools_added": "It was added.", "tools_removed": "It was removed.", "tools_reworded": "It was reworded."}


def over_time(uses: Sequence[tuple[Usage, ToolUse]], changes: Sequence[Change] = ()) -> Section:
    days = sorted(calls_by_day(uses).items())
    if len(days) < 2 or not any(calls for _, calls in days):
        return Section("")
    edited = tuple(at for each in changes if days[0][0] <= (at := each.at.astimezone(UTC).date()) <= days[-1][0])

    def draw() -> list[Markup]:
        from toolpin.views.call_chart import calls_chart

        return [calls_chart(tuple(days), edited)]

    caption = "Days are in UTC." + (" A dashed line is a change to this tool." if edited else "")
    return Section("Use over time", Charts(draw, caption), layout="half")


def description(definition: Definition | None) -> Section:
    if definition is None:
        said = Paragraph(Muted("The log does not hold it. Give the server's list to toolpin import with --catalog."))
    else:
        said = Paragraph(definition.description or Muted("It has no description."))
    return Section("Description", said, layout="half")


def edits(name: str, changes: Sequence[Change]) -> Section:
    """`changes` are those that touched the tool, the newest first."""

    def entry(change: Change) -> Entry:
        edit = next((each for each in change.edits if each.tool == name), ToolEdit(tool=name, kind=change.kind))
        texts = [("Before:", edit.description_before), ("After:", edit.description_after)]
        paragraphs = [
            Paragraph(f"{day(change.at)}:", _EDITS.get(edit.kind, "It changed.")),
            *(Paragraph(Muted(when), text) for when, text in texts if text),
            Paragraph(Muted("Its parameters changed.") if edit.parameters_changed else None),
            Paragraph(change.summary, tone="small"),
        ]
        return Entry([each for each in paragraphs if each.spans])

    none = Paragraph(Muted("No change to this tool has been seen.")) if not changes else None
    return Section("Edits", Entries(list(map(entry, changes[:_MOST_EDITS]))), none)


def searches(subject: Subject, tool: ToolUse) -> Section:
    cohort, agent = subject.cohort, subject.agent.agent
    own = next((each for each in cohort.tool_searches if each.tool == tool.name), None)
    if own is None:
        return Section("Searches", Paragraph(Muted("No search was seen to look for it.")))
    sampled = any(reason.code == "sampled" for reason in cohort.verdict.reasons)
    missed = f"{display.plural(own.missed, 'search')} missed it, and the model had to try again."
    entries = [
        Entry(
            [Paragraph(f"{display.plural(tool.searches, 'search')} found it for a call.")],
            links=links.to_examples(own.found_examples, agent),
        ),
        Entry(
            [Paragraph(missed if own.missed else "No search missed it.")],
            links=links.to_examples(own.missed_examples, agent),
        ),
        *(Entry([Paragraph(needs.in_brief(need))]) for need in cohort.needs if need.tool == tool.name),
    ]
    tables = [
        Table(corner, ["Searches"], [Row(query, [f"{times:,}"]) for query, times in queries.items()], wide_titles=True)
        for corner, queries in (("Queries that missed it", own.missed_by), ("Queries that found it", own.found_by))
    ]
    notes = [
        "" if cohort.queries_kept else "Set keep_queries, in the exporter too, to see the queries.",
        "The misses and the queries are from a sample of the sessions." if sampled else "",
    ]
    return Section("Searches", Entries(entries), *tables, Paragraph(*notes, tone="small"))


def pinning(cohort: CohortResult, tool: ToolUse) -> Section:
    size = Amount(tool.definition_tokens, display.tokens, ranged=False)
    sized = ("Its definition,", size, "tokens,") if tool.definition_tokens else ("Its definition",)
    if tool.pin_unit == "none":
        said = [Paragraph("It belongs to the client or the provider, so it cannot be pinned or unpinned.")]
    elif not tool.in_catalog:
        said = [Paragraph("It is not in the tool list now, so there is nothing to pin.")]
    elif tool.deferred:
        spared = f"That would have spared up to {display.plural(tool.searches, 'search')} in this period."
        said = [Paragraph(*sized, "would be sent with every request.", spared), _advice(cohort, tool)]
    else:
        sent = "is sent with every request now." if tool.deferred is False else "would be sent with every request."
        said = [Paragraph(*sized, sent), _advice(cohort, tool)]
    return Section("What a pin does", *said)


def _advice(cohort: CohortResult, tool: ToolUse) -> Paragraph:
    verdict = cohort.verdict
    if verdict.strategy == "unknown" or cohort.follows:
        return Paragraph(f"{advice.action(cohort)}.")
    if verdict.strategy == "load_all":
        return Paragraph("The advice is to load every tool, so it needs no pin.")
    if tasks := [task for task, pins in verdict.task_pins.items() if tool.name in pins]:
        return Paragraph(f"The advice is to have it pinned for {display.names(tasks, 5)}.")
    if pinned.advised(cohort).holds(tool.name, tool.server):
        return Paragraph("The advice is to have it pinned.")
    return Paragraph("The advice is to have it deferred.")
