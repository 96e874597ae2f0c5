"""Any strategy or pin set against the current one."""

from dataclasses import replace
from difflib import get_close_matches

from toolpin_analysis import display
from toolpin_analysis.advice.effect import effect
from toolpin_analysis.advice.margins import surely_better
from toolpin_analysis.advice.namespaces import would_hide
from toolpin_analysis.advice.obstacles import find_obstacle, lack_of_search
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.model.advice import Reason, WhatIf
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.plans import LOAD_ALL, Plan, can_pin
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.replay.forecast import Forecast, forecast_for
from toolpin_collector.errors import UserError

_GROUPS = ("namespace", "toolset")


def compare(evidence: Evidence, policy: Policy, fleet: Fleet, search: bool, pins: list[str]) -> WhatIf:
    """`pins` name tools or whole servers."""
    forecast = forecast_for(evidence, policy, fleet)
    current, obstacle = (
        forecast.plans.current,
        find_obstacle(evidence, forecast.plans, forecast.judged, policy.min_sessions),
    )
    if current is None:
        agent = evidence.agent
        raise UserError(f"The log does not show how {agent} loads its tools: `toolpin recommend` says what is missing.")
    plan = Plan.pinning(tool for name in pins for tool in _tools_named(evidence, name)) if search else LOAD_ALL
    saving = forecast.saving(plan)
    return WhatIf(
        agent=evidence.agent,
        strategy="search" if search else "load_all",
        pins=forecast.plans.pin_names(plan),
        current=forecast.figures(current),
        proposed=forecast.figures(plan),
        saving=saving,
        summary=f"{_judgement(forecast, plan, current, obstacle)}. {effect(forecast, plan)}",
        notes=_notes(forecast, plan, obstacle),
    )


def _judgement(forecast: Forecast, plan: Plan, current: Plan, obstacle: Reason | None) -> str:
    score = forecast.gain(plan)
    if plan == current:
        return "This is the current setup"
    if score is None:
        return "Only the waiting can be told, since the log does not name every deferred tool"
    if forecast.plans.unsized_servers(plan):
        return "This counts only the server's tools that the log names, so it cannot be judged"
    if obstacle:
        if obstacle.code != "too_few_sessions":
            return "This cannot be judged"
        return f"Too early to judge from {display.plural(forecast.judged.sum(), 'session')}"
    if surely_better(forecast, plan, current):
        return "Better than the current setup"
    if forecast.plans.defers_unnamed_tools(plan):
        return "This cannot be judged"
    return "Worse than the current setup" if score.high < 0 else "Too close to the current setup to call"


def _tools_named(evidence: Evidence, name: str) -> list[int]:
    tools = evidence.tools
    named = [index for index, tool in enumerate(tools) if tool.name == name and tool.kind not in _GROUPS]
    named = named or [index for index, tool in enumerate(tools) if tool.server == name]
    if pinnable := [index for index in named if can_pin(tools[index])]:
        return pinnable
    if named:
        raise UserError(f"{name} belongs to the client or the provider and cannot be pinned: leave it out.")
    close = get_close_matches(name, [tool.name for tool in tools], n=1)
    hint = f"did you mean {close[0]}?" if close else "`toolpin recommend --json` lists its tools."
    raise UserError(f"{evidence.agent} has no tool or server named {name}: {hint}")


def _notes(forecast: Forecast, plan: Plan, obstacle: Reason | None) -> list[str]:
    plans, tools, notes = forecast.plans, forecast.plans.tools, []
    if obstacle and obstacle.code != "too_few_sessions":
        notes.append(obstacle.text)
    if plan.search and (lack := lack_of_search(plans)):
        notes.append(lack.text)
    if would_hide(forecast, plan):
        notes.append(effect(forecast, replace(plan, namespaces=True), given="With deferred functions in namespaces"))
    servers = {tools[tool].server for tool in plan.pins if tools[tool].unit == "server"}
    if any(can_pin(tool) and tool.server in servers and index not in plan.pins for index, tool in enumerate(tools)):
        if way := plans.client.single_pins:
            action = way.action.format(servers="the server")
            notes.append(f"To pin part of a server, {plans.client.title} has to {action}. That is not in the figures.")
        else:
            notes.append("This host pins whole servers: name the server to see what you can apply.")
    return notes
