"""A fleet at a terminal: a row for each agent, and one for each further cohort that should change."""

from collections.abc import Sequence

from rich.console import Console

from toolpin.views.folding import others_in_words
from toolpin.views.subjects import Subject
from toolpin.views.terminal.console import figures_table, moved, print_table, text
from toolpin.views.words import advice
from toolpin_analysis import display
from toolpin_analysis.findings.urgency import is_pressing
from toolpin_analysis.model.comparison import STATUS_WORDS
from toolpin_analysis.model.result import AgentResult

_ROOM_FOR_EVERY_COLUMN = 110


def print_fleet(console: Console, rows: list[Subject], small: Sequence[AgentResult] = ()) -> None:
    figures = {
        heading: cells for heading, cells in _figure_columns(rows).items() if any(cells) or heading == "Sessions"
    }
    if console.width < _ROOM_FOR_EVERY_COLUMN and len(figures) > 2:
        figures = {heading: cells for heading, cells in figures.items() if heading.endswith("per session")}
    table = figures_table("Agent", "Advice", *figures)
    table.caption = None
    table.columns[1].justify = "left"
    # A name gets copied into the next command, so the other columns wrap first.
    longest = max((text(row.agent.agent).cell_len for row in rows), default=0)
    table.columns[0].no_wrap = longest <= console.width // 3
    for row, *cells in zip(rows, *figures.values(), strict=True):
        name = text(row.agent.agent, "bold yellow" if row.cohort.state == "change" else "")
        if others := others_in_words(row.agent):
            name += text(f"\n{others}", "dim")
        table.add_row(name, text(_in_a_few_words(row)), *cells)
    if small:
        idle = sum(agent.lead.verdict.nothing_to_pin for agent in small)
        words = "Nothing to pin" if idle == len(small) else "Too few sessions" + (", or nothing to pin" if idle else "")
        sessions = [f"{sum(agent.sessions for agent in small):,}"] if "Sessions" in figures else []
        table.add_row(text(display.plural(len(small), "small project"), "dim"), words, *sessions)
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
    if row.agent.shared and others_in_words(row.agent):
        return f"{row.agent.shared.sessions:,}"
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
