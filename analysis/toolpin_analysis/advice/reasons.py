"""What qualifies a verdict: its pins, its namespaces, other ways to see it, and what it rests on."""

from dataclasses import replace

from toolpin_analysis import display
from toolpin_analysis.advice import namespaces
from toolpin_analysis.advice.decision import Decision
from toolpin_analysis.advice.effect import effect
from toolpin_analysis.advice.margins import surely_better
from toolpin_analysis.advice.single_pins import why_whole_servers
from toolpin_analysis.model.advice import Guidance, Reason
from toolpin_analysis.model.evidence import Evidence, Strategy
from toolpin_analysis.model.plans import Plan, Plans
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.platforms.clients import CLIENTS
from toolpin_analysis.replay.forecast import Forecast

_USUAL_FEWEST_PINS = 3


def pin_reasons(forecast: Forecast, policy: AgentPolicy, decision: Decision) -> list[Reason]:
    tools, plans = forecast.plans.tools, forecast.plans
    reasons = []
    pins, candidates = (
        len(decision.pinned.pins),
        int((plans.pinnable & plans.offered & (forecast.plans.sessions_using > 0)).sum()),
    )
    if pins < min(_USUAL_FEWEST_PINS, policy.max_pins) and not decision.pinned.by_task:
        if not candidates:
            built_in = "; a client's built-in tools cannot be" if plans.client.coding else ""
            why = f"No tool that can be pinned was seen in use{built_in}."
        elif candidates == pins:
            why = (
                f"Only {display.plural(pins, 'tool')} that can be pinned {'was' if pins == 1 else 'were'} seen in use."
            )
        else:
            which = "further pin" if pins else "pin"
            why = f"No {which} would save enough searches to pay for its place in every request."
        reasons.append(Reason("few_pins", why))
    required = frozenset(t for t in decision.pinned.pins if {tools[t].name, tools[t].server} & set(policy.must_pin))
    by_choice = frozenset(t for t in required if tools[t].forced)
    for code, kept, text in (
        ("must_pin", required - by_choice, "Your must_pin setting keeps {} loaded."),
        ("tool_choice", by_choice, "Requests name {} in tool_choice, which works only for a loaded tool."),
    ):
        if kept and plans.current:
            cost = effect(forecast, decision.pinned, replace(decision.pinned, pins=decision.pinned.pins - kept))
            names = display.names(plans.pin_names(Plan(True, kept)), limit=6)
            reasons.append(Reason(code, f"{text.format(names)} {cost}"))
    offered = (
        {
            name
            for index in (plans.pinnable & plans.offered).nonzero()[0]
            for name in (tools[index].name, tools[index].server)
        }
        if policy.must_pin
        else set()
    )
    known = offered | {tool.name for tool in tools if tool.forced}
    if absent := [name for name in policy.must_pin if name not in known]:
        reasons.append(
            Reason(
                "must_pin_absent", f"Your must_pin setting names {display.names(absent)}, which this agent cannot pin."
            )
        )
    if decision.by_server and decision.pinned != decision.applicable and not plans.single_pins(decision.applicable):
        text = f"The verdict follows the best servers and not the best tools. {why_whole_servers(plans, policy)}"
        reasons.append(Reason("pins_by_server", text))
    return reasons


def namespace_reasons(forecast: Forecast, decision: Decision) -> list[Reason]:
    plans, grouped = forecast.plans, replace(decision.applicable, namespaces=True)
    if not (plans.current and plans.can_search and namespaces.would_hide(forecast, grouped)):
        return []
    why = "Outside a namespace, a deferred function keeps nearly all its tokens in the prompt."
    if decision.change == grouped:
        flat = effect(forecast, replace(grouped, namespaces=False), given="Without namespaces")
        return [Reason("namespaces", f"{why} {flat}")]
    if not namespaces.can_send(forecast) and surely_better(forecast, grouped, decision.change or plans.current):
        gain = effect(forecast, grouped, given="With search and namespaces")
        lack = f"{plans.framework} does not send namespaces."
        if plans.drops_namespaces:
            lack = "This agent drops them from the history, so fix that first."
        return [Reason("namespaces_unsupported", f"{why} {lack} {gain}")]
    return []


def comparisons(
    plans: Plans, policy: AgentPolicy, strategy: Strategy, guidance: Guidance, flips: float | None
) -> list[Reason]:
    reasons = []
    if flips is not None:
        text = (
            f"Loading every tool beats search once a second of waiting is worth over {display.usd(flips)}. "
            f"It is set to {display.usd(policy.second_rate)}."
        )
        reasons.append(Reason("flip_point", text))
    ruled_on = plans.can_search and all(reason.code != "catalog_unknown" for reason in guidance.reasons)
    if ruled_on and strategy not in ("unknown", guidance.strategy):
        advice = "tool search" if guidance.strategy == "search" else "loading every tool"
        text = f"Vendors suggest {advice}, but they do not weigh what searching costs this agent."
        reasons.append(Reason("differs_from_guidance", text))
    return reasons


def caveats(evidence: Evidence, forecast: Forecast) -> list[Reason]:
    reasons = []
    used = set(evidence.requests.model[evidence.requests.served].tolist()) - {-1}
    if unpriced := [evidence.models[model] for model in sorted(used) if not forecast.estimates.prices.known[model]]:
        text = (
            f"No price is known for {display.names(unpriced, limit=3)}, so its sessions show no cost. The verdict "
            "weighs its tokens at $3 a million. Add it under [prices] in toolpin.toml."
        )
        reasons.append(Reason("unpriced_model", text))
    if forecast.plans.emulated:
        text = "This agent searches by adding tools to its list. To pin a tool, list it from the first request."
        reasons.append(Reason("emulated_search", text))
    plans = forecast.plans
    if plans.strategy == "load_all" and plans.client.search_off and not plans.names_every_tool and plans.can_search:
        text = f"MCP tools were called with no search, so search seems to be off. {plans.client.search_off}"
        if plans.sessions_using[plans.pinnable].any():
            reasons.append(Reason("search_off", text))
    if not plans.client.can_pin(evidence.client_version) and plans.sessions_using[plans.pinnable].any():
        first = ".".join(map(str, plans.client.pins_from))
        text = f"A pin needs {plans.client.title} {first} or later, and most sessions ran {evidence.client_version}."
        reasons.append(Reason("client_too_old", text))
    if "output_partial" in evidence.gaps:
        text = "This client logs some output counts before they are final, so output and cost are too low."
        reasons.append(Reason("output_partial", text))
    if len(clients := [client.title for client in CLIENTS if client.name in evidence.sources]) > 1:
        text = (
            f"This mixes logs of {display.names(clients)}, which have different tools and settings. "
            "Give each its own name with --agent."
        )
        reasons.append(Reason("mixed_clients", text))
    judged, replayed = int(forecast.judged.sum()), int(forecast.replay.sessions.sum())
    if 0 < judged < replayed and forecast.plans.current:
        text = (
            f"The figures are for {judged:,} of {replayed:,} sessions. "
            "The rest failed, or do not show the setup and models now in use."
        )
        reasons.append(Reason("some_sessions", text))
    if not forecast.replay.sessions.all():
        text = f"The replay used a seeded sample of {forecast.replay.sessions.sum():,} sessions. Counts are exact."
        reasons.append(Reason("sampled", text))
    return reasons
