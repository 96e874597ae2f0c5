"""What a cohort's sessions looked for and did not get."""

from toolpin.views import links
from toolpin.views.blocks import Entries, Entry, Muted, Paragraph, Section
from toolpin.views.words import needs
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.searches import Need

_MOST_NEEDS = 5


def unmet_needs(cohort: CohortResult) -> Section:
    rest = len(cohort.needs[_MOST_NEEDS:])
    more = Entry([Paragraph(f"The command toolpin searches lists {rest:,} more.", tone="small")]) if rest else None
    entries = [_entry(need, cohort.agent) for need in cohort.needs[:_MOST_NEEDS]]
    return Section("Searched for and not found", Entries(entries, rest=more))


def _entry(need: Need, agent: str) -> Entry:
    found = f"{needs.extent(need)} did not find {needs.subject(need)}: {needs.CAUSES[need.cause]}."
    paragraphs = [Paragraph(found, needs.cost(need), needs.success(need)), Paragraph(Muted(needs.remedy(need)))]
    return Entry(paragraphs, links=links.to_examples(need.examples, agent))
