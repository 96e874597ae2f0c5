"""What one small set of pins leaves on the table: pins for each task, or more pins."""

from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.advice.by_task import fewest_sessions, likely_by_task
from toolpin_analysis.advice.effect import money_and_time
from toolpin_analysis.advice.margins import clearly_better, well_ahead
from toolpin_analysis.advice.session_groups import clear_groups
from toolpin_analysis.findings.view import MAX_LISTED, AgentView
from toolpin_analysis.model.advice import Saving
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.plans import Plan

CODES = ("pins_by_task", "pin_limit")


def find(agent: AgentView) -> Iterator[Finding]:
    decision, plans = agent.decision, agent.plans
    otherwise = decision.without_tasks
    # What an experiment has shown outranks a forecast.
    if otherwise is None or decision.obstacle or decision.harm or decision.proof or not plans.can_search:
        return
    if decision.change and decision.change.by_task:
        yield _advised(agent, decision.change, otherwise)
    elif not (decision.by_server or plans.client.coding or plans.bridge or otherwise.by_task):
        yield from _if_labelled(agent, otherwise)
    if not decision.by_server or plans.single_pins(otherwise):
        yield from _limit(agent, otherwise)


def _advised(agent: AgentView, plan: Plan, otherwise: Plan) -> Finding:
    tasks = display.names(plan.task_pins, 4)
    saving = agent.forecast.saving(plan, otherwise)
    than = "the pins in use" if otherwise.by_task else "one setup for all"
    return Finding(
        "pins_by_task",
        f"Pins of their own for {tasks} beat {than}, even though each then has a cached prefix of its own. "
        f"With them, {_gain(saving)}.",
        _new_pins(agent, plan),
        "Pin by task: `toolpin config` gives the code, and `toolpin experiment start` tries it first.",
        {"tasks": len(plan.by_task), "labelled": 1},
        saving,
    )


def _if_labelled(agent: AgentView, otherwise: Plan) -> Iterator[Finding]:
    forecast = agent.forecast
    mostly_labelled = forecast.replay.tasks[forecast.judged].astype(np.bool_).mean() > 0.5
    if mostly_labelled or (groups := clear_groups(forecast, fewest_sessions(agent.policy))) is None:
        return
    forecast = forecast.with_tasks(groups)
    plan = likely_by_task(forecast, agent.policy, otherwise if otherwise.search else agent.decision.applicable)
    if not (plan.by_task and well_ahead(forecast, plan, otherwise)):
        return
    saving = forecast.saving(plan, otherwise)
    leaders = sorted(set(groups.tolist()) - {None})
    yield Finding(
        "pins_by_task",
        f"Sessions fall into {len(leaders)} groups that use different tools. With a task label and pins for each, "
        f"{_gain(saving)}. The groups are led by {display.names(leaders, 4)}.",
        _new_pins(agent, plan),
        "If you know a session's kind of work at its start, give that as its `task` label. Each task then gets pins.",
        {"tasks": len(leaders), "labelled": 0},
        saving,
    )


def _limit(agent: AgentView, otherwise: Plan) -> Iterator[Finding]:
    forecast, limit = agent.forecast, agent.policy.max_pins
    best = min(agent.decision.curve, key=lambda plan: round(forecast.score(plan), 12))
    if len(best.pins) <= max(limit, len(agent.policy.must_pin)):
        return
    within = [plan for plan in agent.decision.curve if len(plan.pins) <= limit]
    # The gain is the limit's only if neither the choice made nor the best set within the limit comes close.
    than = min(otherwise, *within, key=forecast.score) if within else otherwise
    if not (well_ahead(forecast, best, than) and clearly_better(forecast, best, otherwise)):
        return
    saving = forecast.saving(best, otherwise)
    yield Finding(
        "pin_limit",
        f"The limit of {display.plural(limit, 'pin')} holds the gain back. "
        f"With {display.plural(len(best.pins), 'pin')} for every session, {_gain(saving)}.",
        _new_pins(agent, best),
        f"Set max_pins = {len(best.pins)} for this agent in toolpin.toml. Models choose less well among more tools, "
        "so check success afterwards.",
        {"max_pins": limit, "best_pins": len(best.pins)},
        saving,
    )


def _gain(saving: Saving) -> str:
    return money_and_time(saving) or "the agent would have less in context"


def _new_pins(agent: AgentView, plan: Plan) -> list[str]:
    in_use = agent.plans.current.pins if agent.plans.current else frozenset()
    pins = frozenset().union(*(each.pins for each in plan.variants)) - in_use
    return agent.plans.pin_names(Plan(True, pins))[:MAX_LISTED]
