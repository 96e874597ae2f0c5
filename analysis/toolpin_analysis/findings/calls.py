"""Calls that failed, or named a tool that was not there. They are a proxy for selection accuracy, no more."""

from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.comparison.observed import sessions_per_tool
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.evidence import Flags, Floats, Ints
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.stats.shares import share_at_least

CODES = ("failed_calls", "unknown_tool_called", "called_before_loaded")
MIN_OUTCOMES = 20
MIN_SESSIONS = 3
NOTABLE_SHARE = 0.05
NOTABLE_FAILURE_RATE = 0.2
MIN_CALLS_TO_COMPARE = 100

_PROXY = "This is only a proxy for selection accuracy"


def find(agent: AgentView) -> Iterator[Finding]:
    calls = agent.evidence.calls
    if not len(calls.tool):
        return
    invented = _invented(agent)
    # A shell or an editor fails in the normal course of work, so a client's own tools are left out.
    unloaded = (calls.failed == 1) & agent.called_while_deferred & agent.pinnable[calls.tool]
    if _notable(agent, invented):
        yield _unknown_tools(agent, invented)
    if _notable(agent, still_deferred := unloaded & agent.deferred_now[calls.tool]):
        yield _called_unloaded(agent, still_deferred)
    yield from _failures(agent, ~np.isnan(calls.failed) & ~invented & ~unloaded & agent.pinnable[calls.tool])


def _notable(agent: AgentView, chosen: Flags) -> bool:
    """Any model slips once in a while."""
    sessions = len(np.unique(agent.call_session[chosen]))
    return sessions >= min(MIN_SESSIONS, NOTABLE_SHARE * len(agent.evidence.sessions))


def _invented(agent: AgentView) -> Flags:
    """Calls to a name that no list offered, in requests whose whole list is known."""
    evidence, calls = agent.evidence, agent.evidence.calls
    known = np.array([tool.offered or tool.kind not in ("function", "builtin") for tool in evidence.tools])
    known[evidence.found.tool] = True
    known[calls.tool[(calls.failed == 0) | calls.server_side]] = True
    whole = [not setup.partial and (setup.bridge_listed or not setup.bridge) for setup in evidence.setups]
    complete = agent.per_request(whole, False)
    # A coding client's list can lag behind its servers, so there it takes an error to be sure.
    certain = (calls.failed == 1) | (not evidence.profile.client.coding)
    invented: Flags = ~known[calls.tool] & complete[calls.request] & certain
    return invented


def _unknown_tools(agent: AgentView, invented: Flags) -> Finding:
    tools, total = _by_count(agent, invented), int(invented.sum())
    against, evidence = _against_catalog_size(agent, invented, np.ones_like(invented))
    return Finding(
        "unknown_tool_called",
        f"{display.plural(total, 'call')} of {display.count(len(invented))} named a tool that was not offered: "
        f"{agent.few(tools)}. {against} {_PROXY}.",
        agent.listed(tools),
        "Look for these names in the system prompt and in other tools' descriptions, or add the tools.",
        {"calls": total, "of_calls": len(invented), **evidence},
        costs.of_calls(agent, invented),
        examples=agent.examples(agent.call_session[invented]),
    )


def _called_unloaded(agent: AgentView, unloaded: Flags) -> Finding:
    tools, total = _by_count(agent, unloaded), int(unloaded.sum())
    return Finding(
        "called_before_loaded",
        f"{display.plural(total, 'call')} failed on a deferred tool that no search had loaded yet: "
        f"{agent.few(tools)}. Such a call counts as a use of the tool, and as a failure.",
        agent.listed(tools),
        "Tell the model to search for a deferred tool before calling it, or pin the ones that it reaches for.",
        {"calls": total, "sessions": len(np.unique(agent.call_session[unloaded]))},
        costs.of_calls(agent, unloaded),
        examples=agent.examples(agent.call_session[unloaded]),
    )


def _failures(agent: AgentView, judged: Flags) -> Iterator[Finding]:
    calls, size = agent.evidence.calls, len(agent.names)
    failed = judged & (calls.failed == 1)
    outcomes, failures = (np.bincount(calls.tool[chosen], minlength=size) for chosen in (judged, failed))
    # One session that loops on an error is not a pattern.
    sessions = sessions_per_tool(agent.call_session[failed], calls.tool[failed], size)
    often = (
        (outcomes >= MIN_OUTCOMES)
        & (sessions >= MIN_SESSIONS)
        & share_at_least(failures, outcomes, NOTABLE_FAILURE_RATE)
    )
    if not often.any():
        return
    tools = agent.ranked(np.flatnonzero(often), failures)
    worst = [f"{agent.names[tool]} ({failures[tool]:,} of {outcomes[tool]:,})" for tool in tools]
    against, evidence = _against_catalog_size(agent, failed, judged)
    yield Finding(
        "failed_calls",
        f"Calls often fail for {display.names(worst, 3)}. {against} {_PROXY}: outages and bad input count too.",
        agent.listed(tools),
        "Read these tools' errors. If the model picks them wrongly or misuses them, rewrite their descriptions.",
        {"failed": int(failed.sum()), "of_calls": int(judged.sum()), **evidence},
        costs.of_calls(agent, failed & often[calls.tool]),
        examples=agent.examples(agent.call_session[failed & often[calls.tool]]),
    )


def _against_catalog_size(agent: AgentView, wrong: Flags, judged: Flags) -> tuple[str, dict[str, float | str | None]]:
    """The rate beside the number of tools loaded, at two sizes where the traffic has two."""
    counts = [np.nan if setup.partial else (1 - setup.deferred).sum() for setup in agent.evidence.setups]
    loaded: Floats = agent.per_request(counts, np.nan)[agent.evidence.calls.request]
    rate = float(wrong[judged].mean())
    judged = judged & (loaded > 0)
    if not judged.any():
        return f"Over all tools the rate is {display.percent(rate)}.", {"rate": rate, "tools_loaded": None}
    large = judged & (loaded > loaded[judged].mean())
    parts = [judged & ~large, large]
    if min(part.sum() for part in parts) < MIN_CALLS_TO_COMPARE or loaded[large].mean() < 1.5 * loaded[parts[0]].mean():
        parts = [judged]
    rates = [
        f"{display.percent(wrong[part].mean())} with {display.plural(round(loaded[part].mean()), 'tool')} loaded"
        for part in parts
    ]
    evidence: dict[str, float | str | None] = {"rate": rate, "tools_loaded": round(loaded[judged].mean())}
    return f"Over all tools the rate is {display.names(rates)}.", evidence


def _by_count(agent: AgentView, chosen: Flags) -> Ints:
    counts = np.bincount(agent.evidence.calls.tool[chosen], minlength=len(agent.names))
    return agent.ranked(np.flatnonzero(counts), counts)
