"""Under search: pins that do not pay, and deferred tools that most sessions have to look for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.advice.single_pins import why_whole_servers
from toolpin_analysis.comparison.observed import sessions_per_tool
from toolpin_analysis.configs import pinned
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.advice import Saving
from toolpin_analysis.model.evidence import Flags, Ints
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.stats.shares import share_at_least

CODES = ("pin_not_paying", "often_searched", "builtin_often_searched")
MAX_REPLAYED_PINS = 5


def find(agent: AgentView) -> Iterator[Finding]:
    current = agent.plans.current
    if current is None or not current.search or current.by_task or not agent.enough_sessions:
        return
    if agent.sees_every_call and agent.result.verdict.strategy == "search":
        yield from _not_paying(agent, current)
    found = agent.evidence.found
    session = agent.search_session[found.search]
    needed = found.needed & agent.sessions_now[session]
    sought = sessions_per_tool(session[needed], found.tool[needed], len(agent.names))
    often = share_at_least(sought, agent.sessions_now.sum(), 0.5) & agent.deferred_now
    if (often & agent.pinnable).any():
        yield _often_searched(agent, current, agent.ranked(np.flatnonzero(often & agent.pinnable), sought), sought)
    if (often & ~agent.pinnable).any():
        yield _built_in(agent, often & ~agent.pinnable, sought)


def _not_paying(agent: AgentView, current: Plan) -> Iterator[Finding]:
    forecast, calls = agent.forecast, agent.evidence.calls
    now = agent.sessions_now[agent.call_session]
    users = sessions_per_tool(agent.call_session[now], calls.tool[now], len(agent.names))
    units = sorted(_dropped_units(agent, current), key=lambda unit: users[unit].sum())
    idle = [unit for unit in units if not users[unit].any()]
    # The verdict also drops pins that pay, when there are too many, so each used one is tried alone.
    idle += [
        unit
        for unit in units[len(idle) :][:MAX_REPLAYED_PINS]
        if forecast.score(Plan.pinning(current.pins - set(unit))) < forecast.score(current)
    ]
    tools = agent.ranked(np.array([tool for unit in idle for tool in unit], np.int64), agent.tool_tokens)
    saving = forecast.saving(Plan.pinning(current.pins - set(tools.tolist()))) if idle else None
    if saving is None or saving.score is None or saving.score.low <= 0:
        return
    tokens, most, sessions = agent.tool_tokens[tools].sum(), int(users[tools].max()), int(agent.sessions_now.sum())
    use = f"at most {display.count(most)}" if most else "none"
    yield Finding(
        "pin_not_paying",
        f"Pinning {agent.few(tools)} costs more than the searches it spares: {agent.size_of(tools)} in "
        f"every request, for use in {use} of {display.plural(sessions, 'session')}.",
        agent.listed(tools),
        "Defer them. If the model must always see one, put it in must_pin.",
        {"tools": len(tools), "tokens": round(tokens), "sessions": most, "of_sessions": sessions},
        saving,
    )


def _dropped_units(agent: AgentView, current: Plan) -> list[list[int]]:
    """The pins that the verdict lets go, each with the others that its host releases with it."""
    verdict, units = agent.result.verdict, dict[tuple[str, str | None], list[int]]()
    for index in sorted(current.pins):
        tool = agent.evidence.tools[index]
        units.setdefault((tool.unit, tool.server if tool.unit == "server" else tool.name), []).append(index)
    servers = [*(verdict.servers or ()), *verdict.single_pins]
    kept = {("tool", name) for name in verdict.pins} | {("server", name) for name in servers}
    required = set(agent.policy.must_pin)
    return [
        unit for key, unit in units.items() if key not in kept and required.isdisjoint(agent.names[i] for i in unit)
    ]


def _often_searched(agent: AgentView, current: Plan, tools: Ints, sought: Ints) -> Finding:
    verdict = agent.result.verdict
    wanted, best = pinned.advised(agent.result), pinned.best(agent.result)
    units = [agent.evidence.tools[tool] for tool in tools]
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
        action = "The verdict finds their servers not worth pinning whole."
        if not verdict.single_pins:
            action += f" {why_whole_servers(agent.plans, agent.policy)}"
    else:
        action = "The verdict pins no more, for size, never_pin or max_pins. Shorten them, or try `toolpin whatif`."
    sessions = int(agent.sessions_now.sum())
    return Finding(
        "often_searched",
        f"Most sessions search for {_with_shares(agent, tools, sought)}.",
        agent.listed(tools),
        action,
        {"sessions": int(sought[tools[0]]), "of_sessions": sessions},
        _saving_if_pinned(agent, current, tools),
        examples=agent.examples(_seeking(agent, tools)),
    )


def _saving_if_pinned(agent: AgentView, current: Plan, tools: Ints) -> Saving | None:
    """With the rest of a tool's server, where the host pins no less and the verdict has no single pins there."""
    every, plans = agent.evidence.tools, agent.plans
    servers = {every[tool].server for tool in tools if every[tool].unit == "server"}
    servers -= agent.result.verdict.single_pins.keys()
    members = [
        tool for tool in np.flatnonzero(agent.pinnable & plans.offered).tolist() if every[tool].server in servers
    ]
    plan = replace(Plan.pinning([*current.pins, *tools, *members]), in_part=frozenset(agent.result.verdict.single_pins))
    return None if plans.unsized_servers(plan) else agent.forecast.saving(plan)


def _built_in(agent: AgentView, often: Flags, sought: Ints) -> Finding:
    found, count = agent.evidence.found, len(agent.search_session)
    needs, others = (np.bincount(found.search, found.needed & side[found.tool], count) > 0 for side in (often, ~often))
    tools = agent.ranked(np.flatnonzero(often), sought)
    return Finding(
        "builtin_often_searched",
        f"Most sessions search for {_with_shares(agent, tools, sought)}, which this client defers and cannot pin.",
        agent.listed(tools),
        "Only turning search off loads them. The verdict has weighed that.",
        {"sessions": int(sought[tools[0]]), "of_sessions": int(agent.sessions_now.sum())},
        costs.of_searches(agent, needs & ~others),
        examples=agent.examples(_seeking(agent, tools)),
    )


def _seeking(agent: AgentView, tools: Ints) -> Ints:
    """The sessions on the setup now in use that searched for one of these tools."""
    found = agent.evidence.found
    session = agent.search_session[found.search[found.needed & np.isin(found.tool, tools)]]
    return session[agent.sessions_now[session]]


def _with_shares(agent: AgentView, tools: Ints, sought: Ints) -> str:
    sessions = agent.sessions_now.sum()
    return display.names((f"{agent.names[tool]} ({display.percent(sought[tool] / sessions)})" for tool in tools), 3)
