"""A result from top to bottom: the verdicts, the notes, and the next command."""

from pathlib import Path

from toolpin.views.terminal import brief, details
from toolpin.views.terminal.console import open_console, print_next, text
from toolpin_analysis.model.result import Result

# With the line on what was read, one agent takes a dozen.
_MOST_LINES = 11
_FLEET_LEGEND = "Cost and waiting are what the advised change does: ~estimated or ?assumed, at list price."


def print_result(
    result: Result, in_detail: bool = False, next_command: str | None = None, report: Path | None = None
) -> None:
    console = open_console()
    notes = [*result.notes, *["All of this traffic is generated."] * result.generated]
    if len(result.agents) > 1:
        brief.print_fleet(console, result.agents)
        if any(agent.lead.saving for agent in result.agents):
            console.print(text(_FLEET_LEGEND, "dim"), soft_wrap=True)
    elif result.agents:
        agent = result.agents[0]
        in_its_rows = {f"{agent.agent}: {each.text}" for each in agent.set_aside}
        notes = [note for note in notes if note not in in_its_rows]
        if not in_detail:
            brief.print_agent(console, agent, _MOST_LINES - len(notes) - bool(next_command) - bool(report))
    if in_detail:
        details.print_agents(console, result.agents)
    for note in notes:
        console.print(text(note, "italic"), soft_wrap=True)
    if report:
        console.print(text(f"Report: {report}"), soft_wrap=True)
    print_next(console, next_command)
