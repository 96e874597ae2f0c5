"""Bridges in a verdict: one that cannot be read, the provider's search in its place, and one as an option."""

from dataclasses import replace

from toolpin_analysis import display
from toolpin_analysis.advice.decision import Decision
from toolpin_analysis.advice.effect import effect, what_is_pinned
from toolpin_analysis.advice.margins import surely_better
from toolpin_analysis.model.advice import OtherSearch, Reason
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.model.usage import BridgeUse
from toolpin_analysis.platforms.bridges import product_of
from toolpin_analysis.replay.forecast import Forecast

_LEAST_TO_HIDE = 1000  # tokens of definitions; a bridge and one of its results take as many


def bridge_use(plans: Plans) -> BridgeUse | None:
    bridge = plans.bridge
    return BridgeUse(bridge.product, bridge.search, bridge.call, plans.names_every_tool) if bridge else None


def other_search(
    forecast: Forecast, policy: AgentPolicy, decision: Decision
) -> tuple[OtherSearch | None, list[Reason]]:
    """The way of searching that the agent does not have, with its price. It is never the verdict: it takes new code."""
    plans, advised = forecast.plans, decision.change or forecast.plans.current
    reasons = [_what_it_is(plans)] if plans.bridge and not decision.obstacle else []
    if decision.obstacle or advised is None or (plan := _other_plan(forecast, policy, decision, advised)) is None:
        return None, reasons
    better, saving = surely_better(forecast, plan, advised), forecast.saving(plan, advised)
    if plans.bridge:
        whose = f"{plans.client.title}'s" if plans.client.coding else "The provider's"
        lead = "would be better than the bridge" if better else "would not be clearly better than the bridge"
        figures = effect(forecast, plan, advised, given="With the same searches and pins")
        reasons.append(Reason("provider_search", f"{whose} own tool search {lead}. {figures}"))
    elif saving.score and saving.score.value > 0:
        lead = "would be better than" if better else "may be better than"
        figures = effect(forecast, plan, advised, given=f"With {what_is_pinned(plans, plan)} pinned")
        text = f"A bridge (a search tool and a call tool) works on any model, and {lead} loading every tool."
        reasons.append(Reason("bridge_option", f"{text} {figures}"))
    return OtherSearch(
        plan.through or "provider", plans.pin_names(plan), forecast.figures(plan), saving, better
    ), reasons


def _other_plan(forecast: Forecast, policy: AgentPolicy, decision: Decision, advised: Plan) -> Plan | None:
    plans = forecast.plans
    if plans.bridge:
        # Where deferred tools leave their names in context, the price depends on how many there are.
        priced = plans.names_every_tool or not forecast.replay.prefixes.deferral_leaves_text
        return replace(advised, through="provider") if advised.search and plans.provider_searches and priced else None
    hidden = forecast.estimates.sizes.tokens[plans.pinnable & plans.offered].sum()
    if plans.can_search or plans.client.coding or not plans.names_every_tool or hidden < _LEAST_TO_HIDE:
        return None
    allowed = (plan for plan in decision.curve if len(plan.pins) <= policy.max_pins)
    options = [replace(plan, namespaces=False, through="bridge") for plan in (decision.applicable, *allowed)]
    return min(options, key=forecast.score)


def _what_it_is(plans: Plans) -> Reason:
    assert plans.bridge
    bridge, product = plans.bridge, product_of(plans.bridge.product)
    like = f", as in {product.title}" if product.name else ""
    return Reason(
        "bridge",
        f"This agent reaches its tools through a bridge ({display.names([*bridge.lookups, bridge.call])}{like}). "
        "A pin is an ordinary tool beside it, which the model calls directly.",
    )
