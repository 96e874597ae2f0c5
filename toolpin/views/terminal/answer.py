"""A result from top to bottom: the verdicts, the notes, and the next command."""

from pathlib import Path

from toolpin.views.folding import fold
from toolpin.views.subjects import Subject
from toolpin.views.terminal import brief, details
from toolpin.views.terminal.console import open_console, print_next, text
from toolpin.views.terminal.fleet import print_fleet, print_story
from toolpin_analysis.model.result import Result
from toolpin_analysis.ranking import foremost

# With the line on what was read, one agent takes a dozen.
_MOST_LINES = 11
_FLEET_FOOTNOTE = "Cost and waiting are what the advised change would do. A percentage is of that agent's bill."


def print_result(
    result: Result, in_detail: bool = False, next_command: str | None = None, report: Path | None = None
) -> None:
    console = open_console()
    notes = [*result.notes, "All of this traffic is generated."] if result.generated else result.notes
    rows, small = fold(result.agents)
    if small or len({row.agent.agent for row in rows}) > 1:
        print_fleet(console, rows, small)
        if any(row.cohort.saving for row in rows):
            console.print(text(_FLEET_FOOTNOTE, "dim"), soft_wrap=True)
        print_story(console, result)
    elif rows:
        agent = rows[0].agent
        in_its_rows = {f"{agent.agent}: {each.text}" for each in agent.set_aside}
        notes = [note for note in notes if note not in in_its_rows]
        if not in_detail:
            brief.print_cohort(
                console, Subject(agent, foremost(agent)), _MOST_LINES - len(notes) - bool(next_command) - bool(report)
            )
    if in_detail:
        details.print_agents(console, result.agents)
    for note in notes:
        console.print(text(note, "italic"), soft_wrap=True)
    if report:
        console.print(text(f"Report: {report}"), soft_wrap=True)
    print_next(console, next_command)
