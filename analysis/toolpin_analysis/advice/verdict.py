"""A decision in words."""

from datetime import date

from toolpin_analysis import display
from toolpin_analysis.advice.decision import Decision
from toolpin_analysis.advice.nothing_to_pin import nothing_to_pin
from toolpin_analysis.advice.single_pins import explain
from toolpin_analysis.evidence import Evidence, Strategy
from toolpin_analysis.figure import Figure
from toolpin_analysis.plans import LOAD_ALL, Plan, Plans
from toolpin_analysis.platforms.clients import CLIENTS
from toolpin_analysis.policy import AgentPolicy
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.result import Guidance, Hold, Reason, Verdict
from toolpin_analysis.stats import ranges

_USUAL_FEWEST_PINS = 3
_LISTS = "Give an MCP server's list with --catalog or `toolpin catalog`."


def state_verdict(
    evidence: Evidence, policy: AgentPolicy, forecast: Forecast, decision: Decision, guidance: Guidance, today: date
) -> Verdict:
    current = forecast.plans.current
    idle = None if decision.change else nothing_to_pin(evidence, forecast)
    chosen = None if decision.obstacle and not idle else decision.change or current
    strategy: Strategy = "unknown" if chosen is None else "search" if chosen.search else "load_all"
    flips = _flip_rate(forecast, policy, decision) if chosen and not (idle or forecast.plans.prerequisite) else None
    reasons = [
        *([idle] if idle else []),
        *([] if idle and decision.obstacle else [_main_reason(forecast, decision)]),
        *([] if idle and not policy.must_pin else _pin_reasons(forecast, policy, decision)),
        *explain(forecast.plans, decision.change or LOAD_ALL),
        *_comparisons(forecast.plans, policy, strategy, guidance, flips),
        *_caveats(evidence, forecast),
    ]
    on_hold = policy.hold_until is not None and today <= policy.hold_until
    return Verdict(
        strategy=strategy,
        change=decision.change is not None,
        pins=forecast.plans.pin_names(decision.pinned),
        servers=forecast.plans.server_names(decision.applicable) if decision.by_server else None,
        reasons=reasons,
        summary=f"Nothing to pin. {idle.text}" if idle else _summary(forecast, decision),
        current_strategy=forecast.plans.strategy,
        current_pins=forecast.plans.pin_names(current or LOAD_ALL),
        current_servers=forecast.plans.server_names(current or LOAD_ALL) if decision.by_server else None,
        flips_at_usd_per_second=flips,
        hold=Hold(policy.hold_until, policy.hold_reason) if on_hold and policy.hold_until else None,
        single_pins=forecast.plans.single_pins(decision.applicable),
        current_single_pins=forecast.plans.single_pins(current or LOAD_ALL),
    )


def effect(forecast: Forecast, plan: Plan, against: Plan | None = None) -> str:
    """What `plan` would do to context, money and time, as a clause."""
    saving = forecast.saving(plan, against)
    before, after = (display.tokens(forecast.values(each)[0]) for each in (against or forecast.plans.current, plan))

    def part(saved: Figure | None, unit: display.Unit, verb: str) -> list[str]:
        if saved is None or unit(abs(saved.value)) == unit(0):
            return []
        return [f"{verb} about {unit(abs(saved.value))} {'less' if saved.value > 0 else 'more'}"]

    session = [*part(saving.cost_usd, display.usd, "cost"), *part(saving.search_seconds, display.seconds, "wait")]
    clauses = []
    if forecast.plans.hides_loaded_tools:
        added = forecast.values(plan)[0] - forecast.values(against or forecast.plans.current)[0]
        if saving.context_tokens and abs(added) >= 1:
            clauses.append(f"context would {'grow' if added > 0 else 'shrink'} by {display.tokens(abs(added))} tokens")
    elif saving.context_tokens and before != after:
        clauses.append(f"definitions in context would go from {before} to {after} tokens")
    if session:
        clauses.append(f"a session would {' and '.join(session)}")
    counted = " (counting only the tools that the log names)" * forecast.plans.defers_unnamed_tools(plan)
    return (", and ".join(clauses) or "nothing would change") + counted


def _flip_rate(forecast: Forecast, policy: AgentPolicy, decision: Decision) -> float | None:
    """The value of a second at which search with the best pins and loading everything score the same."""
    saving = forecast.saving(decision.applicable, against=LOAD_ALL)
    if not forecast.plans.names_every_tool or saving.score is None or saving.search_seconds is None:
        return None
    waiting = -saving.search_seconds.value
    gain = saving.score.value + policy.second_rate * waiting
    return ranges.tidy(gain / waiting) if waiting > 0 and gain > 0 else None


def _what_is_pinned(forecast: Forecast, plan: Plan) -> str:
    if not plan.pins:
        return "nothing"
    tools = forecast.plans.tools
    whole = forecast.plans.server_names(plan)
    alone = Plan.pinning(tool for tool in plan.pins if tools[tool].unit != "server" or tools[tool].server not in whole)
    return display.names([*forecast.plans.pin_names(alone), *(f"the {server} server" for server in whole)], limit=6)


def _summary(forecast: Forecast, decision: Decision) -> str:
    current, change = forecast.plans.current, decision.change
    if decision.obstacle or current is None:
        why = _main_reason(forecast, decision).text
        return f"No verdict yet: {why[0].lower()}{why[1:]}"
    if change is None or decision.saving is None:
        keep = "Keep loading every tool"
        if current.search:
            keep = f"Keep tool search as it is, with {_what_is_pinned(forecast, current)} pinned"
        return f"{keep}: {_why_keep(forecast, decision)[0]}."
    pins = _what_is_pinned(forecast, change)
    if not change.search:
        action = "Turn tool search off and load every tool"
    elif current.search:
        action = f"Keep tool search, but pin {pins}" if change.pins else "Keep tool search, but drop the pins"
    else:
        action = f"Turn on tool search and pin {pins}" if change.pins else "Turn on tool search, with no pins"
    return f"{action}: {effect(forecast, change)}."


def _main_reason(forecast: Forecast, decision: Decision) -> Reason:
    if decision.obstacle:
        return decision.obstacle
    if decision.saving:
        if decision.saving.score and decision.saving.score.low > 0:
            return Reason("beats_current", "The change beats the current setup at both ends of the 90% range.")
        return Reason("settings", "The pins in use do not follow must_pin and never_pin.")
    return _why_keep(forecast, decision)[1]


def _why_keep(forecast: Forecast, decision: Decision) -> tuple[str, Reason]:
    """As a clause for the summary, and in full."""
    plans = forecast.plans
    if plans.names_every_tool and not plans.offered.any():
        return "this agent offers none", Reason("no_tools", "The requests offer no tools, so none can be deferred.")
    if servers := plans.unsized_servers(decision.applicable):
        text = f"Pinning {display.names(servers)} would save searches, but loads tools that the log does not name."
        return "a pin cannot be judged without the server's tool list", Reason("catalog_unknown", f"{text} {_LISTS}")
    others = [plan for plan in (LOAD_ALL, decision.applicable) if plan != forecast.plans.current] or [LOAD_ALL]
    runner_up = min(others, key=lambda plan: (not (plan.search or plans.names_every_tool), forecast.score(plan)))
    pins = _what_is_pinned(forecast, runner_up)
    outcome = f"With {f'search and {pins} pinned' if runner_up.search else 'every tool loaded'}, "
    outcome += f"{effect(forecast, runner_up)}."
    if needs := forecast.plans.prerequisite:
        return f"tool search needs {needs}", Reason("search_unsupported", f"Tool search needs {needs}. {outcome}")
    score = forecast.saving(runner_up).score
    if score is None:
        text = "The log does not name every deferred tool, so loading them all cannot be priced."
        unit = "server" if decision.by_server else "tool"
        return f"no {unit} is worth pinning, and loading every tool cannot be priced", Reason("catalog_unknown", text)
    if plans.strategy == "load_all" and not plans.names_every_tool:
        text = f"Search does not pay for the tools that the log names, but it may for the rest. {_LISTS}"
        return "search cannot be judged, since the log does not name them all", Reason("catalog_unknown", text)
    other = "tool search" if runner_up.search else "loading every tool"
    if runner_up.search and plans.strategy == "search":
        other = f"pinning {pins}"
    if score.high > 0:
        reason = Reason("too_close", f"{outcome} Within the 90% range, that could be better or worse.")
        return f"{other} is too close to call", reason
    return f"{other} would be no better", Reason("current_is_best", f"{outcome} That is no better.")


def _pin_reasons(forecast: Forecast, policy: AgentPolicy, decision: Decision) -> list[Reason]:
    tools, plans = forecast.plans.tools, forecast.plans
    reasons = []
    pins, candidates = (
        len(decision.pinned.pins),
        int((plans.pinnable & plans.offered & (forecast.plans.sessions_using > 0)).sum()),
    )
    if pins < min(_USUAL_FEWEST_PINS, policy.max_pins):
        if not candidates:
            built_in = "; a client's built-in tools cannot be" * plans.client.coding
            why = f"No tool that can be pinned was seen in use{built_in}."
        elif candidates == pins:
            why = (
                f"Only {display.plural(pins, 'tool')} that can be pinned {'was' if pins == 1 else 'were'} seen in use."
            )
        else:
            why = f"No {'further ' * (pins > 0)}pin would save enough searches to pay for its place in every request."
        reasons.append(Reason("few_pins", why))
    forced = frozenset(t for t in decision.pinned.pins if {tools[t].name, tools[t].server} & set(policy.must_pin))
    if forced and forecast.plans.current:
        cost = effect(forecast, decision.pinned, Plan(True, decision.pinned.pins - forced))
        names = display.names(forecast.plans.pin_names(Plan(True, forced)), limit=6)
        reasons.append(Reason("must_pin", f"must_pin keeps {names} loaded: {cost}."))
    offered = (
        {
            name
            for index in (plans.pinnable & plans.offered).nonzero()[0]
            for name in (tools[index].name, tools[index].server)
        }
        if policy.must_pin
        else set()
    )
    if absent := [name for name in policy.must_pin if name not in offered]:
        reasons.append(
            Reason("must_pin_absent", f"must_pin names {display.names(absent)}, which this agent cannot pin.")
        )
    if decision.by_server and decision.pinned != decision.applicable and not plans.single_pins(decision.applicable):
        text = "This host pins whole servers, so the verdict follows the best servers and not the best tools."
        reasons.append(Reason("pins_by_server", text))
    return reasons


def _comparisons(
    plans: Plans, policy: AgentPolicy, strategy: Strategy, guidance: Guidance, flips: float | None
) -> list[Reason]:
    reasons = []
    if flips is not None:
        text = (
            f"Search scores better while a second of waiting is worth under {display.usd(flips)}, and loading every "
            f"tool above that; it is set to {display.usd(policy.second_rate)}."
        )
        reasons.append(Reason("flip_point", text))
    if strategy not in ("unknown", guidance.strategy) and guidance.reasons[0].code != "catalog_unknown":
        advice = "tool search" if guidance.strategy == "search" else "loading every tool"
        why = (
            "this agent cannot search as it is"
            if plans.prerequisite
            else "the verdict also weighs how this agent uses its tools and what searching costs it"
        )
        reasons.append(Reason("differs_from_guidance", f"Vendor guidance suggests {advice}, but {why}."))
    return reasons


def _caveats(evidence: Evidence, forecast: Forecast) -> list[Reason]:
    reasons = []
    used = set(evidence.requests.model[~evidence.requests.error.astype(bool)].tolist()) - {-1}
    if unpriced := [evidence.models[model] for model in sorted(used) if not forecast.estimates.prices.known[model]]:
        text = (
            f"No price is known for {display.names(unpriced, limit=3)}, so its sessions have no cost, and the verdict "
            "weighs its tokens at $3 a million. Add it under [prices] in toolpin.toml."
        )
        reasons.append(Reason("unpriced_model", text))
    if "output_partial" in evidence.gaps:
        text = "This Claude Code build logs some output counts before they are final, so output and cost are too low."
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
