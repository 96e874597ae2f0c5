"""A list of tools, and one tool's place in a setup, in words."""

from collections.abc import Sequence

from toolpin.views.words.dates import day
from toolpin_analysis import display
from toolpin_analysis.model.result import AgentResult
from toolpin_analysis.model.usage import ToolUse


def extent(calls: Sequence[int], agents: Sequence[AgentResult]) -> str:
    """`calls` has the count of each listed tool."""
    if not agents:
        return "There is no traffic in this period."
    first, last = day(min(each.first_seen for each in agents)), day(max(each.last_seen for each in agents))
    whose = agents[0].agent if len(agents) == 1 else display.plural(len(agents), "agent")
    called = sum(map(bool, calls))
    return (
        f"In {display.plural(sum(each.sessions for each in agents), 'session')} "
        f"{f'on {first}' if first == last else f'from {first} to {last}'}, "
        f"{whose} called {called:,} of {display.plural(len(calls), 'tool')}."
    )


def place_in_setup(tool: ToolUse, searches: bool) -> str:
    """`searches` says whether the cohort has tool search on."""
    if not tool.in_catalog:
        return "Not in the tool list now"
    if tool.deferred is None:
        return "Offered"
    if tool.deferred:
        return "Deferred"
    return "Pinned" if searches and tool.pin_unit != "none" else "Loaded"
