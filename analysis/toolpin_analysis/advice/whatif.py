"""Any strategy or pin set against the current one."""

from difflib import get_close_matches

from toolpin_analysis import display
from toolpin_analysis.advice.decision import find_obstacle, surely_better
from toolpin_analysis.advice.verdict import effect, pin_names
from toolpin_analysis.plans import LOAD_ALL, Plan, can_pin
from toolpin_analysis.replay.assessment import Assessment
from toolpin_analysis.result import WhatIf
from toolpin_collector.errors import UserError

_GROUPS = ("namespace", "toolset")


def compare(assessment: Assessment, search: bool, pins: list[str]) -> WhatIf:
    """`pins` name tools or whole servers."""
    current = assessment.current
    if current is None:
        agent = assessment.evidence.agent
        raise UserError(f"The log does not show how {agent} loads its tools: `toolpin recommend` says what is missing.")
    plan = Plan.pinning(tool for name in pins for tool in _tools_named(assessment, name)) if search else LOAD_ALL
    saving = assessment.saving(plan)
    return WhatIf(
        agent=assessment.evidence.agent,
        strategy="search" if search else "load_all",
        pins=pin_names(assessment, plan),
        current=assessment.outlook(current),
        proposed=assessment.outlook(plan),
        saving=saving,
        summary=f"{_judgement(assessment, plan, current)}: {effect(assessment, plan)}.",
        notes=_notes(assessment, plan),
    )


def _judgement(assessment: Assessment, plan: Plan, current: Plan) -> str:
    score = assessment.saving(plan).score
    if plan == current:
        return "This is the current setup"
    if score is None:
        return "Only the waiting can be told, since the log does not name every deferred tool"
    if assessment.plans.unsized_servers(plan):
        return "This counts only the server's tools that the log names, so it cannot be judged"
    if obstacle := find_obstacle(assessment):
        if obstacle.code != "too_few_sessions":
            return "This cannot be judged"
        return f"Too early to judge from {display.plural(assessment.judged.sum(), 'session')}"
    if surely_better(assessment, plan, current):
        return "Better than the current setup"
    if assessment.plans.defers_unnamed_tools(plan):
        return "This cannot be judged"
    return "Worse than the current setup" if score.high < 0 else "Too close to the current setup to call"


def _tools_named(assessment: Assessment, name: str) -> list[int]:
    tools = assessment.evidence.tools
    named = [index for index, tool in enumerate(tools) if tool.name == name and tool.kind not in _GROUPS]
    named = named or [index for index, tool in enumerate(tools) if tool.server == name]
    if pinnable := [index for index in named if can_pin(tools[index])]:
        return pinnable
    if named:
        raise UserError(f"{name} belongs to the client or the provider and cannot be pinned: leave it out.")
    close = get_close_matches(name, [tool.name for tool in tools], n=1)
    hint = f"did you mean {close[0]}?" if close else "`toolpin recommend --json` lists its tools."
    raise UserError(f"{assessment.evidence.agent} has no tool or server named {name}: {hint}")


def _notes(assessment: Assessment, plan: Plan) -> list[str]:
    tools, notes = assessment.evidence.tools, []
    if (obstacle := find_obstacle(assessment)) and obstacle.code != "too_few_sessions":
        notes.append(obstacle.text)
    if plan.search and assessment.prerequisite:
        notes.append(f"Tool search needs {assessment.prerequisite}.")
    servers = {tools[tool].server for tool in plan.pins if tools[tool].unit == "server"}
    if any(can_pin(tool) and tool.server in servers and index not in plan.pins for index, tool in enumerate(tools)):
        notes.append("This host pins whole servers: name the server to see what you can apply.")
    return notes
