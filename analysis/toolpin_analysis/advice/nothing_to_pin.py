"""Agents for which more sessions would change nothing, because no pin could help them."""

from toolpin_analysis import display
from toolpin_analysis.advice.obstacles import calls_unknown
from toolpin_analysis.advice.unnamed_tools import unexplained_prompt
from toolpin_analysis.model.advice import Reason
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.replay.forecast import Forecast


def nothing_to_pin(evidence: Evidence, forecast: Forecast) -> Reason | None:
    plans = forecast.plans
    if plans.sessions_using[plans.pinnable].any() or not evidence.requests.served.any() or plans.bridge:
        return None
    offered = plans.pinnable & plans.offered
    if plans.names_every_tool and not offered.any():
        why = "This agent has no tool that can be pinned."
    elif plans.client.coding and not (calls_unknown(evidence) or _may_load_idle_tools(evidence, forecast)):
        why = f"No MCP server of your own was used, and {plans.client.title}'s own tools cannot be pinned."
    else:
        return None
    return Reason("nothing_to_pin", why + _cost_of_search(evidence, forecast))


def _may_load_idle_tools(evidence: Evidence, forecast: Forecast) -> bool:
    """Deferring those would help, though nothing calls them."""
    plans = forecast.plans
    if plans.strategy == "search":
        return bool(plans.current and plans.current.pins)
    # A subagent may start with its parent's whole conversation.
    if "/" not in evidence.agent and unexplained_prompt(forecast):
        return True
    total = None if plans.setup is None else evidence.setups[plans.setup].total
    return bool((plans.pinnable & plans.offered).any()) or (total or 0) > plans.client.most_built_ins


def _cost_of_search(evidence: Evidence, forecast: Forecast) -> str:
    if not len(evidence.searches.request):
        return ""
    figures = forecast.figures(None)
    if not (figures.searches and figures.search_seconds and figures.searches.value):
        return ""
    searches, seconds = display.plural(figures.searches.value, "search"), display.seconds(figures.search_seconds.value)
    return f" Search still costs about {seconds} of waiting per session, for {searches}."
