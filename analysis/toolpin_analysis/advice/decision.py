"""Whether to change anything. A change must beat the current setup at both ends of its range."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.advice.pins import PinSearch
from toolpin_analysis.estimate.prices import WRITE
from toolpin_analysis.plans import LOAD_ALL, Plan, Plans, Unit
from toolpin_analysis.policy import AgentPolicy
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.result import AgentResult, Reason, Saving

# The best of many pin sets looks better than it is, so against a close rival its range is taken half as wide again.
_WINNERS_CURSE = 0.5


@dataclass(frozen=True)
class Decision:
    pinned: Plan  # the best tools
    applicable: Plan  # the best that the host allows: `pinned`, unless it pins whole servers
    by_server: bool
    curve: list[Plan]
    obstacle: Reason | None  # why there is no verdict
    change: Plan | None
    saving: Saving | None  # of the change


def decide(forecast: Forecast, policy: AgentPolicy, obstacle: Reason | None, previous: AgentResult | None) -> Decision:
    tools = forecast.plans.tools
    search = PinSearch(forecast, policy, forecast.plans.tool_units)
    by_server = any(tools[tool].unit == "server" for (tool,) in forecast.plans.tool_units)
    pinned = search.best()
    earlier = _standing_advice(forecast, policy, previous)
    applicable = PinSearch(forecast, policy, forecast.plans.host_units).best() if by_server else pinned
    if earlier and earlier.search and not _clearly_better(forecast, applicable, earlier):
        applicable = earlier
    if not by_server or any(tools[tool].unit == "tool" for (tool,) in forecast.plans.tool_units):
        pinned = applicable
    change = None if obstacle else _worthwhile_change(forecast, policy, applicable, earlier)
    current = forecast.plans.current
    if change is None and current and current.pins and _allowed(forecast.plans, policy, current):
        applicable = current
        pinned = pinned if by_server else current
    saving = forecast.saving(change) if change else None
    return Decision(pinned, applicable, by_server, search.curve(), obstacle, change, saving)


def _worthwhile_change(forecast: Forecast, policy: AgentPolicy, best_search: Plan, earlier: Plan | None) -> Plan | None:
    current = forecast.plans.current
    if current is None or forecast.plans.prerequisite:
        return None
    options = sorted(
        (plan for plan in (LOAD_ALL, best_search) if plan != current and not forecast.plans.unsized_servers(plan)),
        key=forecast.score,
    )

    def beats_current(plan: Plan) -> bool:
        only_other_pins = plan.search and current.search
        return plan == earlier or (_clearly_better if only_other_pins else surely_better)(forecast, plan, current)

    winner = next(filter(beats_current, options), None)
    if winner and earlier and earlier in options and not _clearly_better(forecast, winner, earlier):
        return earlier
    if winner is None and current.search and not _obeys_settings(forecast.plans, policy, current):
        return best_search
    return winner


def surely_better(forecast: Forecast, plan: Plan, than: Plan, widen: float = 0) -> bool:
    """Even the low end of the gain, over the sessions seen, repays writing the new prefix to the cache once."""
    if forecast.score(plan) >= forecast.score(than):
        return False
    gain = forecast.saving(plan, than).score
    if gain is None:
        return False
    least = gain.low - widen * (gain.value - gain.low)
    return least * len(forecast.judged) > _rewrite_cost(forecast, plan)


def _clearly_better(forecast: Forecast, plan: Plan, than: Plan) -> bool:
    return surely_better(forecast, plan, than, _WINNERS_CURSE)


def _rewrite_cost(forecast: Forecast, plan: Plan) -> float:
    observed = forecast.replay.observed
    prompts = forecast.replay.run(plan).first_prompt[forecast.judged]
    if not observed.split[1:].any() or np.isnan(prompts).all():
        return 0.0
    prompt = np.array([np.nanmedian(prompts)])
    return float(prompt[0] * forecast.estimates.prices.rates(observed.tariff[-1:], prompt)[WRITE, 0])


def _standing_advice(forecast: Forecast, policy: AgentPolicy, previous: AgentResult | None) -> Plan | None:
    """The change advised last time, while it still pays. It yields only to a clearly better one, and not to noise."""
    if previous is None or not previous.verdict.change or forecast.plans.current is None:
        return None
    tools, verdict = forecast.plans.tools, previous.verdict

    def was_advised(unit: Unit) -> bool:
        tool = tools[unit[0]]
        return tool.server in (verdict.servers or ()) if tool.unit == "server" else tool.name in verdict.pins

    pins = Plan.pinning(tool for unit in forecast.plans.host_units if was_advised(unit) for tool in unit)
    plan = pins if verdict.strategy == "search" else LOAD_ALL
    allowed = not plan.search or _allowed(forecast.plans, policy, plan)
    return plan if allowed and surely_better(forecast, plan, forecast.plans.current) else None


def _allowed(plans: Plans, policy: AgentPolicy, plan: Plan) -> bool:
    units = sum(not plan.pins.isdisjoint(unit) for unit in plans.host_units)
    return units <= max(policy.max_pins, len(policy.must_pin)) and _obeys_settings(plans, policy, plan)


def _obeys_settings(plans: Plans, policy: AgentPolicy, plan: Plan) -> bool:
    tools = plans.tools
    for unit in plans.host_units if policy.must_pin or policy.never_pin else ():
        names = {name for tool in unit for name in (tools[tool].name, tools[tool].server)}
        if names.intersection(policy.must_pin):
            if not plan.pins.issuperset(unit):
                return False
        elif names.intersection(policy.never_pin) and not plan.pins.isdisjoint(unit):
            return False
    return True
