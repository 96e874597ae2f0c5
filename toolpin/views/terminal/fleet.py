"""A fleet at a terminal: a row for each agent, and one for each further cohort that should change."""

from collections.abc import Sequence
from heapq import nlargest

from rich.console import Console
from rich.table import Table

from toolpin.views.folding import others_in_words
from toolpin.views.sections.trouble import troubles
from toolpin.views.subjects import Subject
from toolpin.views.terminal.console import figures_table, moved, print_table, text
from toolpin.views.words import advice
from toolpin.views.words.changes import dated_summary
from toolpin.views.words.savings import NOTABLE_SHARE, saved_so_far, share_to_gain
from toolpin_analysis import display
from toolpin_analysis.findings.urgency import is_pressing
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.comparison import STATUS_WORDS
from toolpin_analysis.model.result import AgentResult, Result

_ROOM_FOR_EVERY_COLUMN = 110
_WHERE_THERE_IS_ROOM = ("Sessions", "Cost per week")
_MOST_TROUBLES = 3
_LABELS = {"harm": "Harm", "experiment": "Failed", "worse": "Harm"}


def print_fleet(console: Console, rows: list[Subject], small: Sequence[AgentResult] = ()) -> None:
    figures = {
        heading: cells for heading, cells in _figure_columns(rows).items() if any(cells) or heading == "Sessions"
    }
    if console.width < _ROOM_FOR_EVERY_COLUMN and len(figures) > 2:
        figures = {heading: cells for heading, cells in figures.items() if heading not in _WHERE_THERE_IS_ROOM}
    table = figures_table("Agent", "Advice", *figures)
    table.caption = None
    table.columns[1].justify = "left"
    # A name gets copied into the next command, so the other columns wrap first.
    longest = max((text(row.agent.agent).cell_len for row in rows), default=0)
    table.columns[0].no_wrap = longest <= console.width // 3
    for column in table.columns[2:]:
        column.no_wrap = console.width >= _ROOM_FOR_EVERY_COLUMN
    for row, *cells in zip(rows, *figures.values(), strict=True):
        name = text(row.agent.agent, "bold yellow" if row.cohort.state == "change" else "")
        if others := others_in_words(row.agent):
            name.append("\n").append(text(others, "dim"))
        table.add_row(name, text(_in_a_few_words(row)), *cells)
    if small:
        idle = sum(agent.lead.verdict.nothing_to_pin for agent in small)
        words = "Nothing to pin" if idle == len(small) else "Too few sessions" + (", or nothing to pin" if idle else "")
        sessions = [f"{sum(agent.sessions for agent in small):,}"] if "Sessions" in figures else []
        table.add_row(text(display.plural(len(small), "small project"), "dim"), words, *sessions)
    print_table(console, table)


def print_story(console: Console, result: Result) -> None:
    """What changes have done to the fleet: the harm that remains, and the savings so far."""
    harms = [each for each in troubles(result.agents) if each.kind in _LABELS]
    rows = [(_LABELS[each.kind], "bold red", f"{each.subject.name}: {each.text}") for each in harms[:_MOST_TROUBLES]]
    if rest := harms[_MOST_TROUBLES:]:
        rows.append(("", "", f"And {len(rest):,} more."))
    if saved := saved_so_far(result.savings):
        rows += [("Paid", "bold green", f"{agent}: {dated_summary(change)}") for agent, change in _best_change(result)]
        rows.append(("So far", "bold", saved))
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, style, words in rows:
        grid.add_row(text(label, style), text(words))
    if rows:
        print_table(console, grid)


def _best_change(result: Result) -> list[tuple[str, Change]]:
    saving = [
        (each.saved_usd.value, agent.agent, each) for agent in result.agents for each in agent.changes if each.saved_usd
    ]
    return [(agent, each) for saved, agent, each in nlargest(1, saving, key=lambda found: found[0]) if saved > 0]


def _figure_columns(rows: list[Subject]) -> dict[str, list[str]]:
    savings, weekly = [row.cohort.saving for row in rows], [row.cohort.weekly_saving for row in rows]
    return {
        "Sessions": list(map(_sessions, rows)),
        "Cost per session": list(map(_cost, rows)),
        "Waiting per session": [moved(each.search_seconds, display.seconds) if each else "" for each in savings],
        "Cost per week": [moved(each.cost_usd, display.usd) if each else "" for each in weekly],
    }


def _cost(row: Subject) -> str:
    saving, share = row.cohort.saving, share_to_gain([row.cohort])
    if saving is None:
        return ""
    of_bill = f" ({display.percent(abs(share))})" if share and abs(share) >= NOTABLE_SHARE else ""
    return moved(saving.cost_usd, display.usd) + of_bill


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
