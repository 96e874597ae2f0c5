"""What `toolpin changes` shows: each agent's harm, its changes by date, and the savings so far."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from toolpin.views.terminal.console import open_console, print_table, text
from toolpin.views.words.savings import saved_so_far
from toolpin_analysis import display
from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.comparison.changes.journal import is_quiet
from toolpin_analysis.comparison.changes.listing import AgentChanges, ChangeList
from toolpin_analysis.model.changes import Change, Status

_MOST_QUIET = 5  # Only the latest of the changes that did nothing are shown at first.
_MOST_EDITS = 3
_STYLES: dict[Status, str] = {"worked": "green", "worse": "red", "partly": "yellow", "confounded": "yellow"}


def print_changes(listed: ChangeList, details: bool) -> None:
    console = open_console()
    if listed.generated:
        console.print("This traffic is generated.", style="dim")
    changed = [each for each in listed.agents if each.changes or each.findings]
    for agent in changed:
        _print_agent(console, agent, details)
        console.print()
    if quiet := [each.agent for each in listed.agents if not (each.changes or each.findings)]:
        _say(console, f"No change of setup, model, release or tools was found for {display.names(quiet, 5)}.")
    if len(listed.agents) > 1 and listed.saved_usd:
        for team, savings in listed.savings_of_teams.items():
            if savings.saved_usd:
                _say(console, f"Team {team}: {saved_so_far(savings)}")
        _say(console, f"All agents: {saved_so_far(listed)}", "bold")
    if changed and not details:
        _say(console, "Add --details for every change, with its figures and the descriptions that changed.", "dim")


def _print_agent(console: Console, agent: AgentChanges, details: bool) -> None:
    _say(console, f"{agent.agent}: {display.plural(len(agent.changes), 'change')}", "bold")
    rows = Table.grid(padding=(0, 2))
    rows.add_column(no_wrap=True)
    rows.add_column(overflow="fold")
    for finding in agent.findings:
        rows.add_row(text("  Harm", "bold red"), text(f"{finding.text} {finding.action}"))
    hidden = set() if details else {each.id for each in [*filter(is_quiet, agent.changes)][_MOST_QUIET:]}
    several = len({each.environment for each in agent.changes}) > 1 or len(agent.cohorts) > 1
    for change in (each for each in agent.changes if each.id not in hidden):
        rows.add_row(text(f"  {change.at:%Y-%m-%d %H:%M}", "dim"), _about(change, details, several))
    if hidden:
        rows.add_row("", text(f"{display.plural(len(hidden), 'earlier change')} had no clear effect.", "dim"))
    if agent.saved_usd:
        rows.add_row(text("  So far", "bold"), text(saved_so_far(agent)))
    print_table(console, rows)


def _about(change: Change, details: bool, several: bool) -> Text:
    lines = [text(change.text if details else change.summary, _STYLES.get(change.status, ""))]
    notes = [] if details else _notes(change)
    if several and (change.environment or not change.earlier_model):
        notes.insert(0, f"On {cohort_name(change.model, change.environment)}.")
    if notes:
        lines.append(text(" ".join(notes), "dim"))
    for edit in [each for each in change.edits if details and each.kind == "tools_reworded"][:_MOST_EDITS]:
        if edit.description_before != edit.description_after:
            lines.append(text(f"{edit.tool} was: {edit.description_before}", "dim"))
            lines.append(text(f"{edit.tool} is now: {edit.description_after}", "dim"))
        if edit.parameters_changed:
            lines.append(text(f"The parameters of {edit.tool} changed.", "dim"))
    return Text("\n").join(lines)


def _notes(change: Change) -> list[str]:
    notes, cost = [], change.measure("cost_usd")
    if not is_quiet(change) and change.status != "measuring":
        notes.append("Observed, with no control." if change.design == "observed" else "Beside a control.")
    if cost and cost.predicted_saving:
        promised, measured = display.usd(cost.predicted_saving.value), display.figure(cost.saving, display.usd)
        notes.append(f"Saving a session: {promised} promised, {measured} measured.")
    if change.saved_usd and change.counted:
        total = display.figure(change.saved_usd, display.usd)
        until = f", counted until {change.counted.until:%Y-%m-%d}" if change.counted.until else ""
        notes.append(f"In all: {total} in {display.plural(change.counted.sessions, 'session')}{until}.")
    if change.rolled_back_at:
        notes.append(f"Rolled back on {change.rolled_back_at:%Y-%m-%d}.")
    return notes


def _say(console: Console, words: str, style: str = "") -> None:
    console.print(text(words, style), soft_wrap=True)
