"""Pinning single tools on a client that pins whole servers. It takes a workaround, which has a price of its own."""

from toolpin_analysis import display
from toolpin_analysis.model import priors
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.model.result import Reason
from toolpin_analysis.replay.forecast import Forecast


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

    A server whose tools are not all known is left as it is, since single pins cannot be compared with the whole.
    """
    plans = forecast.plans
    if not (policy.single_pins and plans.client.single_pins):
        return None
    now = plans.current.pins if plans.current else frozenset()
    plan = tools
    for unit in map(frozenset, plans.host_units):
        if unit.isdisjoint(tools.pins | servers.pins):
            continue
        options = [unit & now] if plans.unsized_servers(Plan(True, unit)) else [frozenset(), unit, unit & tools.pins]
        choices = [Plan(True, plan.pins - unit | option) for option in options]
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
    return [Reason("single_pins", text + renamed * way.renames)]
