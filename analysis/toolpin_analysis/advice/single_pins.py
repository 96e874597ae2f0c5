"""Pinning single tools on a client that pins whole servers. It takes a workaround, which has a price of its own."""

from dataclasses import replace

from toolpin_analysis import display
from toolpin_analysis.model import priors
from toolpin_analysis.model.advice import Reason
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.replay.forecast import Forecast


def may_pin_singly(plans: Plans, policy: AgentPolicy) -> bool:
    """A renamed tool escapes the permission rules that name it, so that way needs the user's consent."""
    way = plans.client.single_pins
    return bool(policy.single_pins and way and (policy.rename_pinned_tools or not way.renames))


def session_charge(plans: Plans, policy: AgentPolicy, plan: Plan) -> float:
    """What the extra processes add to a session's score."""
    way = plans.client.single_pins
    return policy.second_rate * way.start_seconds * len(plans.single_pins(plan)) if way else 0.0


def setup_charge(plans: Plans, policy: AgentPolicy, plan: Plan) -> float:
    """What it costs, once, to allow the tools that `plan` renames."""
    way, now = plans.client.single_pins, plans.single_pins(plans.current or Plan(False))
    renamed = sum(len(set(tools) - set(now.get(server, ()))) for server, tools in plans.single_pins(plan).items())
    return policy.second_rate * priors.APPROVAL_SECONDS.value * renamed if way and way.renames else 0.0


def best_mix(forecast: Forecast, policy: AgentPolicy, tools: Plan, servers: Plan) -> Plan | None:
    """From the best `tools` and the best `servers`: each server whole, in part or not at all. None if none is in part.

    A server whose tools are not all known cannot be sized whole, so it gets single pins or stays as it is.
    """
    plans = forecast.plans
    if not may_pin_singly(plans, policy):
        return None
    now = plans.current.pins if plans.current else frozenset()
    plan = replace(tools, in_part=frozenset(plans.unsized_servers(Plan(True, tools.pins | servers.pins))))
    for unit in map(frozenset, plans.host_units):
        if unit.isdisjoint(tools.pins | servers.pins):
            continue
        options = [unit & now] if plans.unsized_servers(Plan(True, unit)) else [frozenset(), unit]
        choices = [replace(plan, pins=plan.pins - unit | option) for option in (*options, unit & tools.pins)]
        plan = min(
            [each for each in choices if plans.obeys(policy, each)] or choices,
            key=lambda each: forecast.score(each) + session_charge(plans, policy, each),
        )
    return plan if plans.single_pins(plan) else None


def explain(plans: Plans, plan: Plan) -> list[Reason]:
    way, servers = plans.client.single_pins, plans.single_pins(plan)
    if way is None or not servers:
        return []
    text = (
        f"To pin single tools, {plans.client.title} has to {way.action.format(servers=display.names(servers))}. "
        f"That is charged as {display.seconds(way.start_seconds * len(servers))} of start-up per session (assumed), "
        "which the saving does not include."
    )
    renamed = " The pinned tools get new names, so permission rules and hooks that name them must change."
    return [Reason("single_pins", text + renamed if way.renames else text)]


def why_whole_servers(plans: Plans, policy: AgentPolicy) -> str:
    if not plans.client.single_pins:
        return "Only whole servers can be pinned here."
    if not policy.single_pins:
        return "Your single_pins setting allows only whole servers."
    if not may_pin_singly(plans, policy):
        return (
            f"To pin a single tool, {plans.client.title} has to rename it, and your permission rules would then miss "
            "it. Set rename_pinned_tools to allow that."
        )
    return "Single tools would not clearly repay the extra process that pins them."
