"""What a cohort's sessions looked for and did not get."""

from toolpin.views.blocks import Entries, Entry, Muted, Paragraph, Section
from toolpin.views.words import needs
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.searches import Need

_MOST_NEEDS = 5


def unmet_needs(cohort: CohortResult) -> Section:
    rest = len(cohort.needs[_MOST_NEEDS:])
    more = Entry([Paragraph(f"The command toolpin searches lists {rest:,} more.", tone="small")]) if rest else None
    return Section("Searched for and not found", Entries(list(map(_entry, cohort.needs[:_MOST_NEEDS])), rest=more))


def _entry(need: Need) -> Entry:
    found = f"{needs.extent(need)} did not find {needs.subject(need)}: {needs.CAUSES[need.cause]}."
    return Entry([Paragraph(found, needs.cost(need), needs.success(need)), Paragraph(Muted(needs.remedy(need)))])
