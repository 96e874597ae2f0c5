"""A decision in words."""

import re
from datetime import date

from toolpin_analysis import display
from toolpin_analysis.advice import namespaces
from toolpin_analysis.advice.decision import Decision
from toolpin_analysis.advice.effect import effect, what_is_pinned
from toolpin_analysis.advice.learned import harm_summaries, learned_reasons
from toolpin_analysis.advice.nothing_to_pin import nothing_to_pin
from toolpin_analysis.advice.obstacles import lack_of_search
from toolpin_analysis.advice.reasons import caveats, comparisons, namespace_reasons, pin_reasons
from toolpin_analysis.advice.single_pins import explain
from toolpin_analysis.model.advice import Candidate, Guidance, Hold, Reason, Verdict
from toolpin_analysis.model.evidence import Evidence, Strategy
from toolpin_analysis.model.plans import LOAD_ALL, Plan, Plans
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.stats import ranges

_LONGEST_SUMMARY = 120
_MOST_NAMED = (6, 3, 1, 0)  # pins, in ever shorter wordings
_LISTS = "Give an MCP server's list with --catalog or `toolpin catalog`."


def state_verdict(
    evidence: Evidence, policy: AgentPolicy, forecast: Forecast, decision: Decision, guidance: Guidance, today: date
) -> Verdict:
    current = forecast.plans.current
    idle = None if decision.change or decision.harm or decision.proof else nothing_to_pin(evidence, forecast)
    chosen = None if decision.obstacle and not idle else decision.change or current
    strategy: Strategy = "unknown" if chosen is None else "search" if chosen.search else "load_all"
    flips = _flip_rate(forecast, policy, decision) if chosen and forecast.plans.can_search and not idle else None
    standing = () if decision.change else decision.standing
    reasons = [
        *learned_reasons(decision),
        *(each for each in standing if each.code == "change_hurt"),
        *([idle] if idle else []),
        *([] if idle and decision.obstacle else _main_reasons(forecast, decision)),
        *(each for each in standing if each.code != "change_hurt"),
        *([] if idle and not policy.must_pin else pin_reasons(forecast, policy, decision)),
        *explain(forecast.plans, decision.change or LOAD_ALL),
        *(namespace_reasons(forecast, decision) if chosen else []),
        *comparisons(forecast.plans, policy, strategy, guidance, flips),
        *caveats(evidence, forecast),
    ]
    chosen = decision.proof.plan if decision.proof else chosen
    on_hold = policy.hold_until is not None and today <= policy.hold_until
    return Verdict(
        strategy=strategy,
        change=decision.change is not None,
        pins=forecast.plans.pin_names(decision.pinned),
        servers=forecast.plans.server_names(decision.applicable) if decision.by_server else None,
        reasons=reasons,
        summary=_fitting([f"Nothing to pin. {idle.text.partition('. ')[0].rstrip('.')}.", "Nothing to pin."])
        if idle
        else _summary(forecast, decision),
        current_strategy=forecast.plans.strategy,
        current_pins=forecast.plans.pin_names(current or LOAD_ALL),
        current_servers=forecast.plans.server_names(current or LOAD_ALL) if decision.by_server else None,
        flips_at_usd_per_second=flips,
        hold=Hold(policy.hold_until, policy.hold_reason) if on_hold and policy.hold_until else None,
        single_pins=forecast.plans.single_pins(decision.applicable),
        current_single_pins=forecast.plans.single_pins(current or LOAD_ALL),
        namespaces=namespaces.to_make(forecast, chosen or LOAD_ALL),
        task_pins=forecast.plans.task_pin_names(chosen or LOAD_ALL),
        current_task_pins=forecast.plans.task_pin_names(current or LOAD_ALL),
        worth_trying=_candidate(forecast, decision),
    )


def _candidate(forecast: Forecast, decision: Decision) -> Candidate | None:
    plans, plan = forecast.plans, decision.worth_trying
    if plan is None:
        return None
    return Candidate(
        strategy="search" if plan.search else "load_all",
        pins=plans.pin_names(plan),
        servers=plans.server_names(plan) if decision.by_server else None,
        namespaces=namespaces.to_make(forecast, plan),
        task_pins=plans.task_pin_names(plan),
        saving=forecast.saving(plan),
        summary=_fitting(_instructions(plans, plan)),
    )


def _flip_rate(forecast: Forecast, policy: AgentPolicy, decision: Decision) -> float | None:
    """The value of a second at which search with the best pins and loading everything score the same."""
    saving = forecast.saving(decision.applicable, against=LOAD_ALL)
    if not forecast.plans.names_every_tool or saving.score is None or saving.search_seconds is None:
        return None
    waiting = -saving.search_seconds.value
    gain = saving.score.value + policy.second_rate * waiting
    return ranges.tidy(gain / waiting) if waiting > 0 and gain > 0 else None


def _summary(forecast: Forecast, decision: Decision) -> str:
    """The fullest wording that fits."""
    current, change = forecast.plans.current, decision.change
    pins = [what_is_pinned(forecast.plans, decision.applicable, most) for most in _MOST_NAMED]
    if decision.obstacle or current is None:
        why = _main_reasons(forecast, decision)[0].text
        wordings = [f"No verdict yet: {why[0].lower()}{re.split(r'[:.](?: |$)', why[1:])[0]}.", "No verdict yet."]
    elif change is None and decision.harm:
        wordings = harm_summaries(decision.harm, _keep(current))
    elif change is None:
        keep = _keep(current)
        clause = _why_keep(forecast, decision)[0]
        if any(reason.code == "change_hurt" for reason in decision.standing):
            clause = "first look at the change that did harm"
        why = f"{keep}: {clause}." if clause else f"{keep}."
        label = "Pinned" if decision.applicable == current else "Best pins"
        wordings = [*(f"{why} {label}: {some}." for some in pins if decision.applicable.pins), why, f"{keep}."]
    else:
        wordings = _instructions(forecast.plans, change)
    return _fitting(wordings)


def _instructions(plans: Plans, plan: Plan) -> list[str]:
    """How to get to `plan`, the fullest wording first."""
    if not plan.search:
        return ["Turn tool search off and load every tool."]
    searching = plans.strategy == "search"
    action = "Keep tool search, but" if searching else "Turn on tool search and"
    if plan.namespaces:
        action = "Put deferred functions in namespaces and" if searching else "Turn on tool search, use namespaces and"
    return [f"{action} pin {what_is_pinned(plans, plan, most)}." for most in _MOST_NAMED]


def _keep(current: Plan) -> str:
    return "Keep tool search as it is" if current.search else "Keep loading every tool"


def _fitting(wordings: list[str]) -> str:
    return next((each for each in wordings if len(each) <= _LONGEST_SUMMARY), wordings[-1])


def _main_reasons(forecast: Forecast, decision: Decision) -> list[Reason]:
    if decision.obstacle:
        lack = lack_of_search(forecast.plans) if forecast.plans.can_search is False else None
        return [decision.obstacle, lack] if lack else [decision.obstacle]
    if decision.change is None or decision.saving is None:
        return _why_keep(forecast, decision)[1]
    if decision.proof or decision.undo:
        return [Reason("effect", effect(forecast, decision.change))]
    why = Reason("settings", "The pins in use do not follow your must_pin and never_pin settings, or tool_choice.")
    if decision.saving.score and decision.saving.score.low > 0:
        why = Reason("beats_current", "The change beats the current setup at both ends of the 90% range.")
    return [why, Reason("effect", effect(forecast, decision.change))]


def _why_keep(forecast: Forecast, decision: Decision) -> tuple[str, list[Reason]]:
    """As a clause for the summary, and in full."""
    plans = forecast.plans
    if decision.proof:
        promoted = decision.proof.experiment.state == "promoted"
        return "it is promoted, so put it in the agent's code" if promoted else "an experiment chose it", []
    if decision.harm:
        return "a change did harm", []
    if plans.names_every_tool and not plans.offered.any():
        return "this agent offers none", [Reason("no_tools", "The requests offer no tools, so none can be deferred.")]
    if servers := plans.unsized_servers(decision.applicable):
        text = f"Pinning {display.names(servers)} would save searches, but loads tools that the log does not name."
        return "a pin cannot be judged without the server's tool list", [Reason("catalog_unknown", f"{text} {_LISTS}")]
    others = [plan for plan in (LOAD_ALL, decision.applicable) if plan != plans.current] or [LOAD_ALL]
    rival = min(others, key=lambda plan: (not (plan.search or plans.names_every_tool), forecast.score(plan)))
    rival = decision.worth_trying or rival
    best = decision.applicable
    named = Reason("best_pins", f"Best pins: {what_is_pinned(plans, best)}.")
    pins = "those" if rival == best else "the experiment's"
    setup = f"{'search, namespaces' if rival.namespaces else 'search'} and {pins if rival.pins else 'no'} pins"
    given = f"With {setup if rival.search else 'every tool loaded'}"
    outcome = [named] if best.pins and best != plans.current else []
    outcome.append(Reason("effect", effect(forecast, rival, given=given)))
    if lack := lack_of_search(plans):
        clause = (
            f"tool search needs {plans.prerequisite}" if plans.prerequisite else "support for tool search is unknown"
        )
        return clause, [lack, *outcome]
    score = forecast.gain(rival)
    if score is None:
        text = "The log does not name every deferred tool, so loading them all cannot be priced."
        unit = "server" if decision.by_server else "tool"
        return f"no {'further ' if decision.applicable.pins else ''}{unit} is clearly worth pinning", [
            Reason("catalog_unknown", text)
        ]
    if plans.strategy == "load_all" and not plans.names_every_tool:
        text = f"Search does not pay for the tools that the log names, but it may for the rest. {_LISTS}"
        return "search cannot be judged, since the log does not name them all", [Reason("catalog_unknown", text)]
    other = "tool search" if rival.search else "loading every tool"
    if rival.search and plans.strategy == "search":
        other = "a change of pins"
    if decision.worth_trying:
        text = "A change is probably better, but its 90% range leaves room for doubt. An experiment would settle it."
        return "a change may win, so try it as an experiment", [Reason("too_close", text), *outcome]
    if score.high > 0:
        text = f"{other.capitalize()} could be better or worse, within the 90% range."
        return f"{other} is too close to call", [Reason("too_close", text), *outcome]
    if decision.standing and not rival.search:
        return "", []  # Nobody who has turned search on asks about turning it off, but about how it is going.
    text = f"{other.capitalize()} would be no better, once cost, waiting and context are weighed together."
    return f"{other} would be no better", [Reason("current_is_best", text), *outcome]
