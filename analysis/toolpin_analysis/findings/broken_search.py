"""Search that does not work as configured, and tools that the model stopped reaching."""

from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.comparison.observed import ended_empty
from toolpin_analysis.findings.view import MAX_LISTED, AgentView
from toolpin_analysis.link.search_names import may_be_search
from toolpin_analysis.model.evidence import Flags
from toolpin_analysis.model.findings import Finding

CODES = ("unreachable_tools", "search_not_in_effect", "ended_empty", "use_fell")
MIN_SESSIONS = 3
NOTABLE_SHARE = 0.05


def find(agent: AgentView) -> Iterator[Finding]:
    yield from _fallen_use(agent)
    setup = agent.setup_now
    if setup is None:
        return
    evidence, now = agent.evidence, agent.sessions_now
    searched = bool(now[agent.search_session].any())
    if setup.bridge:
        yield from _ended_empty(agent)
    elif not agent.deferred_now.any():
        if setup.has_search_tool and not searched and not setup.partial and not evidence.profile.client.coding:
            yield _nothing_deferred(agent)
    elif not searched and (direct := _sessions_calling_directly(agent)) >= MIN_SESSIONS and _prompts_hold_all(agent):
        yield _flags_ignored(direct)
    elif not (setup.has_search_tool or searched or _may_have_own_search(agent)):
        yield from _unreachable(agent)
    else:
        yield from _ended_empty(agent)


def _may_have_own_search(agent: AgentView) -> bool:
    """An agent's own search tool shows itself by its results. Until it is called, only its name can tell."""
    loaded = np.flatnonzero(agent.offered_now & ~agent.deferred_now)
    return any(may_be_search(agent.names[tool]) for tool in loaded)


def _nothing_deferred(agent: AgentView) -> Finding:
    tools = int((agent.offered_now & agent.pinnable).sum())
    return Finding(
        "search_not_in_effect",
        f"The requests carry a search tool but defer none of their {display.plural(tools, 'tool')}, "
        "so it adds tokens and can find nothing.",
        [],
        "Set defer_loading on the tools to be searched, or remove the search tool.",
        {"cause": "nothing_deferred", "sessions": int(agent.sessions_now.sum())},
    )


def _sessions_calling_directly(agent: AgentView) -> int:
    direct = agent.called_while_deferred & (agent.evidence.calls.failed != 1) & agent.sessions_now[agent.call_session]
    return len(np.unique(agent.call_session[direct]))


def _prompts_hold_all(agent: AgentView) -> bool:
    """False if first prompts are too short to contain the deferred definitions."""
    requests = agent.evidence.requests
    prompts = requests.prompt[requests.opens_session & agent.sessions_now[requests.session]]
    prompts = prompts[~np.isnan(prompts)]
    return not len(prompts) or bool(np.median(prompts) >= 0.7 * agent.tool_tokens[agent.offered_now].sum())


def _flags_ignored(sessions: int) -> Finding:
    return Finding(
        "search_not_in_effect",
        f"Tools are marked as deferred, yet {display.plural(sessions, 'session')} called them directly and none "
        "searched. Either something drops defer_loading on the way to the model, or this log leaves searches out.",
        [],
        "Check that the gateway, SDK and model all support tool search. Until then, distrust this agent's savings.",
        {"cause": "flags_ignored", "sessions": sessions},
    )


def _unreachable(agent: AgentView) -> Iterator[Finding]:
    evidence = agent.evidence
    # An application may load deferred tools itself, with no search.
    loaded_by_hand = agent.sessions_now[evidence.requests.session[evidence.preloaded[0]]].any()
    if loaded_by_hand or not agent.answered[agent.sessions_now[evidence.requests.session]].any():
        return
    tools, sessions = np.flatnonzero(agent.deferred_now), int(agent.sessions_now.sum())
    yield Finding(
        "unreachable_tools",
        f"The requests defer {display.plural(len(tools), 'tool')} but have no search tool, and nothing loaded one "
        f"in {display.plural(sessions, 'session')}, so they are unreachable: {agent.few(tools)}. "
        "The tokens that this spares are not a saving.",
        agent.listed(tools),
        "Add the provider's search tool, or remove defer_loading. If you have a search tool of your own, find out "
        "why the model never calls it.",
        {"deferred": len(tools), "sessions": sessions},
        examples=agent.examples(np.flatnonzero(agent.sessions_now)),
    )


def _ended_empty(agent: AgentView) -> Iterator[Finding]:
    empty: Flags = ended_empty(agent.evidence) & agent.sessions_now
    count, sessions = int(empty.sum()), int(agent.sessions_now.sum())
    if count >= NOTABLE_SHARE * sessions and count:
        yield Finding(
            "ended_empty",
            f"With tools deferred, {display.count(count)} of {display.plural(sessions, 'session')} ended with no "
            "search, no call and next to no output. They are cheap because no work was done, which is not a saving.",
            [],
            "Read a few of them. If a deferred tool was needed, pin it or name it in the system prompt.",
            {"sessions": count, "of_sessions": sessions},
            examples=agent.examples(np.flatnonzero(empty)),
        )


def _fallen_use(agent: AgentView) -> Iterator[Finding]:
    verification = agent.result.verification
    deferred = (agent.evidence.tools[tool] for tool in np.flatnonzero(agent.deferred_now))
    still_deferred = {name for tool in deferred for name in (tool.name, tool.member)}
    fallen = [use for use in verification.fallen_use if use.tool in still_deferred] if verification else []
    if not fallen:
        return
    falls = [
        f"{use.tool} (from {display.percent(use.share_before)} of sessions to {display.percent(use.share_after)})"
        for use in fallen
    ]
    yield Finding(
        "use_fell",
        f"Use fell after deferral for {display.names(falls, 3)}. The model may be doing without a tool that it "
        "no longer sees.",
        [use.tool for use in fallen[:MAX_LISTED]],
        "Unless the work itself changed, add these tools to must_pin or name them in the system prompt.",
        {"tools": len(fallen), "share_before": fallen[0].share_before, "share_after": fallen[0].share_after},
    )
