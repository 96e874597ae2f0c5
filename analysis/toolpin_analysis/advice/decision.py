"""Whether to change anything. A change must beat the current setup at both ends of its range."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.advice.pins import PinSearch, Unit, host_units, tool_units
from toolpin_analysis.estimate.prices import WRITE
from toolpin_analysis.plans import LOAD_ALL, Plan
from toolpin_analysis.replay.assessment import Assessment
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


def decide(assessment: Assessment, previous: AgentResult | None) -> Decision:
    tools = assessment.evidence.tools
    search = PinSearch(assessment, tool_units(assessment))
    by_server = any(tools[tool].unit == "server" for (tool,) in tool_units(assessment))
    pinned = search.best()
    earlier = _standing_advice(assessment, previous)
    applicable = PinSearch(assessment, host_units(assessment)).best() if by_server else pinned
    if earlier and earlier.search and not _clearly_better(assessment, applicable, earlier):
        applicable = earlier
    if not by_server or any(tools[tool].unit == "tool" for (tool,) in tool_units(assessment)):
        pinned = applicable
    obstacle = find_obstacle(assessment)
    change = None if obstacle else _worthwhile_change(assessment, applicable, earlier)
    current = assessment.current
    if change is None and current and current.pins and _allowed(assessment, current):
        applicable = current
        pinned = pinned if by_server else current
    saving = assessment.saving(change) if change else None
    return Decision(pinned, applicable, by_server, search.curve(), obstacle, change, saving)


def _worthwhile_change(assessment: Assessment, best_search: Plan, earlier: Plan | None) -> Plan | None:
    current = assessment.current
    if current is None or assessment.prerequisite:
        return None
    options = sorted(
        (plan for plan in (LOAD_ALL, best_search) if plan != current and not assessment.plans.unsized_servers(plan)),
        key=assessment.score,
    )

    def beats_current(plan: Plan) -> bool:
        only_other_pins = plan.search and current.search
        return plan == earlier or (_clearly_better if only_other_pins else surely_better)(assessment, plan, current)

    winner = next(filter(beats_current, options), None)
    if winner and earlier and earlier in options and not _clearly_better(assessment, winner, earlier):
        return earlier
    if winner is None and current.search and not _obeys_settings(assessment, current):
        return best_search
    return winner


def surely_better(assessment: Assessment, plan: Plan, than: Plan, widen: float = 0) -> bool:
    """Even the low end of the gain, over the sessions seen, repays writing the new prefix to the cache once."""
    if assessment.score(plan) >= assessment.score(than):
        return False
    gain = assessment.saving(plan, than).score
    if gain is None:
        return False
    least = gain.low - widen * (gain.value - gain.low)
    return least * len(assessment.evidence.sessions) > _rewrite_cost(assessment, plan)


def _clearly_better(assessment: Assessment, plan: Plan, than: Plan) -> bool:
    return surely_better(assessment, plan, than, _WINNERS_CURSE)


def _rewrite_cost(assessment: Assessment, plan: Plan) -> float:
    ledger = assessment.replay.ledger
    prompts = assessment.replay.run(plan).first_prompt[assessment.judged]
    if not ledger.billed[1:].any() or np.isnan(prompts).all():
        return 0.0
    prompt = np.array([np.nanmedian(prompts)])
    return float(prompt[0] * assessment.prices.rates(ledger.model[-1:], prompt)[WRITE, 0])


def _standing_advice(assessment: Assessment, previous: AgentResult | None) -> Plan | None:
    """The change advised last time, while it still pays. It yields only to a clearly better one, and not to noise."""
    if previous is None or not previous.verdict.change or assessment.current is None:
        return None
    tools, verdict = assessment.evidence.tools, previous.verdict

    def was_advised(unit: Unit) -> bool:
        tool = tools[unit[0]]
        return tool.server in (verdict.servers or ()) if tool.unit == "server" else tool.name in verdict.pins

    pins = Plan.pinning(tool for unit in host_units(assessment) if was_advised(unit) for tool in unit)
    plan = pins if verdict.strategy == "search" else LOAD_ALL
    allowed = not plan.search or _allowed(assessment, plan)
    return plan if allowed and surely_better(assessment, plan, assessment.current) else None


def _allowed(assessment: Assessment, plan: Plan) -> bool:
    units = sum(not plan.pins.isdisjoint(unit) for unit in host_units(assessment))
    return units <= max(assessment.policy.max_pins, len(assessment.policy.must_pin)) and _obeys_settings(
        assessment, plan
    )


def _obeys_settings(assessment: Assessment, plan: Plan) -> bool:
    tools, policy = assessment.evidence.tools, assessment.policy
    for unit in host_units(assessment) if policy.must_pin or policy.never_pin else ():
        names = {name for tool in unit for name in (tools[tool].name, tools[tool].server)}
        if names.intersection(policy.must_pin):
            if not plan.pins.issuperset(unit):
                return False
        elif names.intersection(policy.never_pin) and not plan.pins.isdisjoint(unit):
            return False
    return True


def find_obstacle(assessment: Assessment) -> Reason | None:
    evidence, plans, needed = assessment.evidence, assessment.plans, assessment.policy.min_sessions
    if evidence.sessions.known.mean() < 0.5 and len(evidence.sessions) > 1:
        return Reason(
            "sessions_unknown",
            "Most requests cannot be tied to a conversation: give each a `session` in the exchange log, name it with "
            "the exporter's `context(session=...)`, or set `gen_ai.conversation.id` on spans.",
        )
    if not assessment.replay.ledger.served.any():
        return Reason("only_errors", "Every request failed, so the traffic does not show what the agent needs.")
    usable = int((assessment.judged & evidence.sessions.known).sum())
    if usable < needed:
        which = (
            "so far" if usable == len(evidence.sessions) else f"of the {len(evidence.sessions):,} so far can be used"
        )
        more = f"{needed - usable} more {'session is' if needed - usable == 1 else 'sessions are'} needed"
        return Reason("too_few_sessions", f"{more} ({display.count(usable)} {which}).")
    if plans.setup is None or plans.current is None:
        return Reason("setup_unknown", "The log does not show whether this agent's tools are loaded or deferred.")
    if plans.current.search and not evidence.setups[plans.setup].has_search_tool:
        return Reason(
            "unreachable_tools", "Tools are deferred and no search tool was seen, so the traffic hides what it needs."
        )
    if "replies_unlogged" in evidence.gaps:
        text = "The log does not show which tools were called: give each exchange its `response`."
        return Reason("calls_unknown", text)
    # Codex logs the MCP calls that a script makes, and those are all that it can pin.
    hidden = "mcp_names_hidden" in evidence.gaps or ("calls_hidden" in evidence.gaps and evidence.host != "codex")
    if hidden or ("calls_unlogged" in evidence.gaps and not len(evidence.calls.tool)):
        return Reason("calls_unknown", "The log does not show which tools were called.")
    return None
