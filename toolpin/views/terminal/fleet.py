"""A fleet at a terminal: a row for each agent, and one for each further cohort that should change."""

from rich.console import Console

from toolpin.views.subjects import Subject
from toolpin.views.terminal.console import figures_table, moved, print_table, text
from toolpin.views.words import advice
from toolpin_analysis import display
from toolpin_analysis.findings.urgency import is_pressing
from toolpin_analysis.model.comparison import STATUS_WORDS

_ROOM_FOR_EVERY_COLUMN = 110


def print_fleet(console: Console, rows: list[Subject]) -> None:
    figures = {heading: cells for heading, cells in _figure_columns(rows).items() if any(cells)}
    if console.width < _ROOM_FOR_EVERY_COLUMN and len(figures) > 2:
        figures = {heading: cells for heading, cells in figures.items() if heading.endswith("per session")}
    table = figures_table("Agent", "Advice", *figures)
    table.caption = None
    table.columns[1].justify = "left"
    # A name gets copied into the next command, so the other columns wrap first.
    longest = max(text(row.agent.agent).cell_len for row in rows)
    table.columns[0].no_wrap = longest <= console.width // 3
    for row, *cells in zip(rows, *figures.values(), strict=True):
        name = text(row.agent.agent, "bold yellow" if row.cohort.state == "change" else "")
        table.add_row(name, text(_in_a_few_words(row)), *cells)
    print_table(console, table)


def _figure_columns(rows: list[Subject]) -> dict[str, list[str]]:
    savings, weekly = [row.cohort.saving for row in rows], [row.cohort.weekly_saving for row in rows]
    return {
        "Sessions": list(map(_sessions, rows)),
        "Cost per session": [moved(each.cost_usd, display.usd) if each else "" for each in savings],
        "Waiting per session": [moved(each.search_seconds, display.seconds) if each else "" for each in savings],
        "Cost per week": [moved(each.cost_usd, display.usd) if each else "" for each in weekly],
    }


def _sessions(row: Subject) -> str:
    return f"{row.cohort.sessions:,} of {row.agent.sessions:,}" if row.cohort_name else f"{row.agent.sessions:,}"


def _in_a_few_words(row: Subject) -> str:
    cohort = row.cohort
    said = [advice.change_words(cohort) or advice.badge(cohort)]
    if row.cohort_name and any(each.verdict.change for each in row.agent.cohorts):
        said[0] += f" for {row.cohort_name}"
    if cohort.state == "held":
        said.append("on hold")
    if cohort.stopped:
        said.append("stopped")
    if urgent := sum(is_pressing(row.agent, finding) for finding in row.agent.findings):
        said.append(f"{urgent} to fix")
    said += [f"experiment {STATUS_WORDS[each.status]}" for each in cohort.experiments[:1]]
    return "; ".join(said)
