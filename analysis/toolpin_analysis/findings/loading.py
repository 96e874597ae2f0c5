"""Definitions that take room for nothing: tools and servers that are never called, and oversized ones."""

from collections.abc import Iterator

import msgspec
import numpy as np

from toolpin_analysis import display
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.evidence import Flags, Ints
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.searches.list_findings import OVERSIZED_TOKENS, oversized, oversized_from

CODES = ("never_called", "server_never_called", "server_not_seen_in_use", "oversized_definition")
AMPLE_TOKENS = 500


def find(agent: AgentView) -> Iterator[Finding]:
    if agent.setup_now is None:
        return
    yield from _oversized(agent)
    if not agent.enough_sessions or not agent.sees_every_call or agent.plans.current is None:
        return
    policy = agent.policy
    offered, loaded = _exposure(agent)
    candidates = agent.offered_now & agent.pinnable
    uncalled = (agent.calls_per_tool == 0) & ~np.isin(np.array(agent.names, dtype=object), policy.must_pin)
    idle = candidates & uncalled & ~agent.deferred_now & (loaded >= policy.min_sessions)
    unseen = candidates & uncalled & agent.deferred_now & (offered >= policy.min_sessions)
    idle_servers, unseen_servers = _whole_servers(agent, idle), _whole_servers(agent, unseen)
    if idle_servers.any():
        yield _server_never_called(agent, idle_servers, int(loaded[idle_servers].min()))
    # Under search, a loaded tool is a pin, and has a finding of its own.
    if (idle & ~idle_servers).any() and not agent.plans.current.search:
        yield _never_called(agent, idle & ~idle_servers, int(loaded[idle & ~idle_servers].min()))
    if unseen_servers.any():
        yield _not_seen(agent, unseen_servers, int(offered[unseen_servers].min()))


def _exposure(agent: AgentView) -> tuple[Ints, Ints]:
    """By tool: the sessions in which it was offered, and those in which it was loaded."""
    setups, sessions = np.unique(agent.plans.session_setup, return_counts=True)
    offered, loaded = np.zeros((2, len(agent.names)), np.int64)
    for index, count in zip(setups[setups >= 0], sessions[setups >= 0], strict=True):
        setup = agent.evidence.setups[index]
        offered[setup.tools] += count
        loaded[setup.tools[setup.deferred == 0]] += count
    return offered, loaded


def _whole_servers(agent: AgentView, chosen: Flags) -> Flags:
    """The chosen tools whose server has no other tool in use."""
    others = ~chosen & agent.pinnable & (agent.offered_now | (agent.calls_per_tool > 0))
    spared = {None, *(agent.servers[index] for index in np.flatnonzero(others))}
    return chosen & np.array([server not in spared for server in agent.servers], np.bool_)


def _servers_of(agent: AgentView, tools: Ints) -> list[str]:
    return list(dict.fromkeys(agent.servers[tool] or "" for tool in tools))


def _largest_first(agent: AgentView, chosen: Flags) -> Ints:
    return agent.ranked(np.flatnonzero(chosen), agent.tool_tokens)


def _server_never_called(agent: AgentView, chosen: Flags, sessions: int) -> Finding:
    tools = _largest_first(agent, chosen)
    servers, tokens = _servers_of(agent, tools), agent.tool_tokens[tools].sum()
    return Finding(
        "server_never_called",
        f"Nothing from {display.names(servers, 3)} was called in {display.plural(sessions, 'session')}, yet every "
        f"request loads {display.plural(len(tools), 'tool')} from there, {agent.size_of(tools)}.",
        agent.listed(tools),
        f"Disconnect or defer {'that server' if len(servers) == 1 else 'those servers'} for this agent.",
        {"servers": len(servers), "tools": len(tools), "tokens": round(tokens), "sessions": sessions},
        costs.of_definitions(agent, agent.tool_tokens * chosen),
    )


def _never_called(agent: AgentView, chosen: Flags, sessions: int) -> Finding:
    tools = _largest_first(agent, chosen)
    tokens = agent.tool_tokens[tools].sum()
    return Finding(
        "never_called",
        f"Every request loads {display.plural(len(tools), 'tool')} that none of {display.plural(sessions, 'session')} "
        f"called, {agent.size_of(tools)}: {agent.few(tools)}.",
        agent.listed(tools),
        "Remove those that this agent does not need. One kept for rare cases can go that long without a call.",
        {"tools": len(tools), "tokens": round(tokens), "sessions": sessions},
        costs.of_definitions(agent, agent.tool_tokens * chosen),
    )


def _not_seen(agent: AgentView, chosen: Flags, sessions: int) -> Finding:
    tools = np.flatnonzero(chosen)
    servers = _servers_of(agent, tools)
    return Finding(
        "server_not_seen_in_use",
        f"The deferred tools of {display.names(servers, 3)} were not seen in use in "
        f"{display.plural(sessions, 'session')}. Deferral hides demand, so they may still be needed.",
        agent.listed(tools),
        "They cost little while deferred. If the agent should be using them, say in its prompt what they are for.",
        {"servers": len(servers), "tools": len(tools), "sessions": sessions},
    )


def _oversized(agent: AgentView) -> Iterator[Finding]:
    tokens, found = agent.tool_tokens, agent.evidence.found
    defined = np.array(
        [tool.definition is not None or tool.counted_tokens is not None for tool in agent.evidence.tools]
    )
    measured = agent.offered_now & agent.pinnable & defined.astype(np.bool_) & agent.estimates.sizes.individual
    if not measured.any():
        return
    median = float(np.median(tokens[measured]))
    returned = np.bincount(found.tool, found.new & agent.sessions_now[agent.search_session[found.search]], len(tokens))
    in_context = ~agent.deferred_now | (returned >= 0.1 * max(agent.sessions_now.sum(), 1))
    chosen = measured & in_context & (tokens >= oversized_from(median))
    if not chosen.any():
        return
    target = float(np.clip(median, AMPLE_TOKENS, OVERSIZED_TOKENS))
    finding = oversized({agent.names[tool]: float(tokens[tool]) for tool in np.flatnonzero(chosen)}, median)
    yield msgspec.structs.replace(
        finding,
        action=f"{finding.action} The saving supposes {display.tokens(target)} tokens each.",
        cost=costs.of_definitions(agent, (tokens - target) * chosen),
    )
