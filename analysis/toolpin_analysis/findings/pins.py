"""Under search: pins that do not pay, and deferred tools that most sessions have to look for."""

from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.evidence import Flags, Ints
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.facts import Facts, share_at_least
from toolpin_analysis.plans import Plan
from toolpin_analysis.result import Finding, Saving
from toolpin_analysis.verification.harm import sessions_per_tool

CODES = ("pin_not_paying", "often_searched", "builtin_often_searched")
MAX_REPLAYED_PINS = 5


def find(facts: Facts) -> Iterator[Finding]:
    current = facts.assessment.current
    if current is None or not current.search or not facts.enough_sessions:
        return
    if facts.sees_every_call and facts.result.verdict.strategy == "search":
        yield from _not_paying(facts, current)
    found = facts.evidence.found
    session = facts.search_session[found.search]
    needed = found.needed & facts.sessions_now[session]
    sought = sessions_per_tool(session[needed], found.tool[needed], len(facts.names))
    often = share_at_least(sought, facts.sessions_now.sum(), 0.5) & facts.deferred_now
    if (often & facts.pinnable).any():
        yield _often_searched(facts, current, facts.ranked(np.flatnonzero(often & facts.pinnable), sought), sought)
    if (often & ~facts.pinnable).any():
        yield _built_in(facts, often & ~facts.pinnable, sought)


def _not_paying(facts: Facts, current: Plan) -> Iterator[Finding]:
    assessment, calls = facts.assessment, facts.evidence.calls
    now = facts.sessions_now[facts.call_session]
    reach = sessions_per_tool(facts.call_session[now], calls.tool[now], len(facts.names))
    units = sorted(_dropped_units(facts, current), key=lambda unit: reach[unit].sum())
    idle = [unit for unit in units if not reach[unit].any()]
    # The verdict also drops pins that pay, when there are too many, so each used one is tried alone.
    idle += [
        unit
        for unit in units[len(idle) :][:MAX_REPLAYED_PINS]
        if assessment.score(Plan.pinning(current.pins - set(unit))) < assessment.score(current)
    ]
    tools = facts.ranked(np.array([tool for unit in idle for tool in unit], np.int64), facts.tool_tokens)
    saving = assessment.saving(Plan.pinning(current.pins - set(tools.tolist()))) if idle else None
    if saving is None or saving.score is None or saving.score.low <= 0:
        return
    tokens, most, sessions = facts.tool_tokens[tools].sum(), int(reach[tools].max()), int(facts.sessions_now.sum())
    use = f"at most {display.count(most)}" if most else "none"
    yield Finding(
        "pin_not_paying",
        f"Pinning {facts.few(tools)} costs more than the searches it spares: {facts.size_of(tools)} in "
        f"every request, for use in {use} of {display.plural(sessions, 'session')}.",
        facts.listed(tools),
        "Defer them. If the model must always see one, put it in must_pin.",
        {"tools": len(tools), "tokens": round(tokens), "sessions": most, "of_sessions": sessions},
        saving,
    )


def _dropped_units(facts: Facts, current: Plan) -> list[list[int]]:
    """The pins that the verdict lets go, each with the others that its host releases with it."""
    verdict, units = facts.result.verdict, dict[tuple[str, str | None], list[int]]()
    for index in sorted(current.pins):
        tool = facts.evidence.tools[index]
        units.setdefault((tool.unit, tool.server if tool.unit == "server" else tool.name), []).append(index)
    kept = {("tool", name) for name in verdict.pins} | {("server", name) for name in verdict.servers or ()}
    required = set(facts.assessment.policy.must_pin)
    return [
        unit for key, unit in units.items() if key not in kept and required.isdisjoint(facts.names[i] for i in unit)
    ]


def _often_searched(facts: Facts, current: Plan, tools: Ints, sought: Ints) -> Finding:
    verdict = facts.result.verdict
    wanted, best = pinned.advised(facts.result), pinned.best(facts.result)
    units = [facts.evidence.tools[tool] for tool in tools]
    to_pin = pinned.Pinned(
        tuple(tool.name for tool in units if tool.name in wanted.tools),
        tuple(server for server in wanted.servers if any(tool.server == server for tool in units)),
    )
    if verdict.strategy == "load_all":
        action = "Load every tool, as the verdict advises."
    elif to_pin:
        action = f"Pin {display.names(to_pin.labels, 3)}, as the verdict advises."
    elif any(best.holds(tool.name, tool.server) for tool in units):
        action = "The verdict does not advise that pin yet, and says why. `toolpin whatif` shows what it would do."
    elif any(tool.unit == "server" for tool in units):
        action = "This host pins only whole servers, and the verdict finds theirs not worth pinning."
    else:
        action = "The verdict pins no more, for size, never_pin or max_pins. Shorten them, or try `toolpin whatif`."
    sessions = int(facts.sessions_now.sum())
    return Finding(
        "often_searched",
        f"Most sessions search for {_with_shares(facts, tools, sought)}.",
        facts.listed(tools),
        action,
        {"sessions": int(sought[tools[0]]), "of_sessions": sessions},
        _saving_if_pinned(facts, current, tools),
    )


def _saving_if_pinned(facts: Facts, current: Plan, tools: Ints) -> Saving | None:
    """With the rest of a tool's server, where the host pins no less."""
    every, plans = facts.evidence.tools, facts.assessment.plans
    servers = {every[tool].server for tool in tools if every[tool].unit == "server"}
    members = [
        tool for tool in np.flatnonzero(facts.pinnable & plans.offered).tolist() if every[tool].server in servers
    ]
    plan = Plan.pinning([*current.pins, *tools, *members])
    return None if plans.unsized_servers(plan) else facts.assessment.saving(plan)


def _built_in(facts: Facts, often: Flags, sought: Ints) -> Finding:
    found, count = facts.evidence.found, len(facts.search_session)
    needs, others = (np.bincount(found.search, found.needed & side[found.tool], count) > 0 for side in (often, ~often))
    tools = facts.ranked(np.flatnonzero(often), sought)
    return Finding(
        "builtin_often_searched",
        f"Most sessions search for {_with_shares(facts, tools, sought)}, which this host defers and cannot pin.",
        facts.listed(tools),
        "Only turning search off loads them. The verdict has weighed that.",
        {"sessions": int(sought[tools[0]]), "of_sessions": int(facts.sessions_now.sum())},
        costs.of_searches(facts, needs & ~others),
    )


def _with_shares(facts: Facts, tools: Ints, sought: Ints) -> str:
    sessions = facts.sessions_now.sum()
    return display.names((f"{facts.names[tool]} ({display.percent(sought[tool] / sessions)})" for tool in tools), 3)
