"""Definitions that take room for nothing: tools and servers that are never called, and oversized ones."""

from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.evidence import Flags, Ints
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.facts import Facts
from toolpin_analysis.result import Finding

CODES = ("never_called", "server_never_called", "server_not_seen_in_use", "oversized_definition")
OVERSIZED_TOKENS = 1000
OVERSIZED_TIMES_MEDIAN = 3
ALWAYS_OVERSIZED_TOKENS = 3000
AMPLE_TOKENS = 500


def find(facts: Facts) -> Iterator[Finding]:
    if facts.setup_now is None:
        return
    yield from _oversized(facts)
    if not facts.enough_sessions or not facts.sees_every_call or facts.assessment.current is None:
        return
    policy = facts.assessment.policy
    offered, loaded = _exposure(facts)
    candidates = facts.offered_now & facts.pinnable
    uncalled = (facts.calls_per_tool == 0) & ~np.isin(np.array(facts.names, dtype=object), policy.must_pin)
    idle = candidates & uncalled & ~facts.deferred_now & (loaded >= policy.min_sessions)
    unseen = candidates & uncalled & facts.deferred_now & (offered >= policy.min_sessions)
    idle_servers, unseen_servers = _whole_servers(facts, idle), _whole_servers(facts, unseen)
    if idle_servers.any():
        yield _server_never_called(facts, idle_servers, int(loaded[idle_servers].min()))
    # Under search, a loaded tool is a pin, and has a finding of its own.
    if (idle & ~idle_servers).any() and not facts.assessment.current.search:
        yield _never_called(facts, idle & ~idle_servers, int(loaded[idle & ~idle_servers].min()))
    if unseen_servers.any():
        yield _not_seen(facts, unseen_servers, int(offered[unseen_servers].min()))


def _exposure(facts: Facts) -> tuple[Ints, Ints]:
    """By tool: the sessions in which it was offered, and those in which it was loaded."""
    setups, sessions = np.unique(facts.assessment.plans.session_setup, return_counts=True)
    offered, loaded = np.zeros((2, len(facts.names)), np.int64)
    for index, count in zip(setups[setups >= 0], sessions[setups >= 0], strict=True):
        setup = facts.evidence.setups[index]
        offered[setup.tools] += count
        loaded[setup.tools[setup.deferred == 0]] += count
    return offered, loaded


def _whole_servers(facts: Facts, chosen: Flags) -> Flags:
    """The chosen tools whose server has no other tool in use."""
    others = ~chosen & facts.pinnable & (facts.offered_now | (facts.calls_per_tool > 0))
    spared = {None, *(facts.servers[index] for index in np.flatnonzero(others))}
    return chosen & np.array([server not in spared for server in facts.servers], np.bool_)


def _servers_of(facts: Facts, tools: Ints) -> list[str]:
    return list(dict.fromkeys(facts.servers[tool] or "" for tool in tools))


def _largest_first(facts: Facts, chosen: Flags) -> Ints:
    return facts.ranked(np.flatnonzero(chosen), facts.tool_tokens)


def _server_never_called(facts: Facts, chosen: Flags, sessions: int) -> Finding:
    tools = _largest_first(facts, chosen)
    servers, tokens = _servers_of(facts, tools), facts.tool_tokens[tools].sum()
    return Finding(
        "server_never_called",
        f"Nothing from {display.names(servers, 3)} was called in {display.plural(sessions, 'session')}, yet every "
        f"request loads {display.plural(len(tools), 'tool')} from there, {facts.size_of(tools)}.",
        facts.listed(tools),
        f"Disconnect or defer {'that server' if len(servers) == 1 else 'those servers'} for this agent.",
        {"servers": len(servers), "tools": len(tools), "tokens": round(tokens), "sessions": sessions},
        costs.of_definitions(facts, facts.tool_tokens * chosen),
    )


def _never_called(facts: Facts, chosen: Flags, sessions: int) -> Finding:
    tools = _largest_first(facts, chosen)
    tokens = facts.tool_tokens[tools].sum()
    return Finding(
        "never_called",
        f"Every request loads {display.plural(len(tools), 'tool')} that none of {display.plural(sessions, 'session')} "
        f"called, {facts.size_of(tools)}: {facts.few(tools)}.",
        facts.listed(tools),
        "Remove those that this agent does not need. One kept for rare cases can go that long without a call.",
        {"tools": len(tools), "tokens": round(tokens), "sessions": sessions},
        costs.of_definitions(facts, facts.tool_tokens * chosen),
    )


def _not_seen(facts: Facts, chosen: Flags, sessions: int) -> Finding:
    tools = np.flatnonzero(chosen)
    servers = _servers_of(facts, tools)
    return Finding(
        "server_not_seen_in_use",
        f"The deferred tools of {display.names(servers, 3)} were not seen in use in "
        f"{display.plural(sessions, 'session')}. Deferral hides demand, so they may still be needed.",
        facts.listed(tools),
        "They cost little while deferred. If the agent should be using them, say in its prompt what they are for.",
        {"servers": len(servers), "tools": len(tools), "sessions": sessions},
    )


def _oversized(facts: Facts) -> Iterator[Finding]:
    tokens, found = facts.tool_tokens, facts.evidence.found
    defined = np.array(
        [tool.definition is not None or tool.counted_tokens is not None for tool in facts.evidence.tools]
    )
    measured = facts.offered_now & facts.pinnable & defined.astype(np.bool_) & facts.assessment.sizes.individual
    if not measured.any():
        return
    median = float(np.median(tokens[measured]))
    limit = np.clip(OVERSIZED_TIMES_MEDIAN * median, OVERSIZED_TOKENS, ALWAYS_OVERSIZED_TOKENS)
    returned = np.bincount(found.tool, found.new & facts.sessions_now[facts.search_session[found.search]], len(tokens))
    in_context = ~facts.deferred_now | (returned >= 0.1 * max(facts.sessions_now.sum(), 1))
    chosen = measured & in_context & (tokens >= limit)
    if not chosen.any():
        return
    tools, target = _largest_first(facts, chosen), float(np.clip(median, AMPLE_TOKENS, OVERSIZED_TOKENS))
    sizes = (f"{facts.names[tool]} ({display.tokens(tokens[tool])})" for tool in tools)
    yield Finding(
        "oversized_definition",
        f"Where the median definition takes about {display.tokens(median)} tokens, these take far more: "
        f"{display.names(sizes, 3)}.",
        facts.listed(tools),
        f"Cut long enums, examples and repeated text. The saving supposes {display.tokens(target)} tokens each.",
        {"tools": len(tools), "largest_tokens": round(tokens[tools[0]]), "median_tokens": round(median)},
        costs.of_definitions(facts, (tokens - target) * chosen),
    )
