"""Requests that the provider refused with a 400 because of their tools."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.findings.view import MAX_LISTED, AgentView
from toolpin_analysis.model.evidence import Flags, Setup
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.platforms import Profile

_CAUSE_AND_CURE = {
    "all_deferred": (
        "every tool was deferred",
        "Remove defer_loading from the search tool: at least one tool must stay loaded.",
    ),
    "deferred_cache_control": (
        "a deferred tool carried cache_control",
        "Move cache_control to the last loaded tool.",
    ),
    "missing_reference": (
        "the history refers to a tool that the request left out",
        "Keep sending every tool that a search has returned in the session, deferred or not.",
    ),
    "missing_namespace": (
        "a call in the history had lost its namespace",
        "Send each function_call back as it came, with its namespace. If a framework or a gateway drops the field, "
        "upgrade it, or load every tool until then.",
    ),
    "deferred_without_search": (
        "tools were deferred with no search tool",
        "Add the search tool to the list, or remove defer_loading.",
    ),
    "search_unsupported": (
        "the model has no tool search",
        "Remove the search tool and defer_loading for this model, or move to one that supports them.",
    ),
}
CODES = tuple(_CAUSE_AND_CURE)
_QUIET_BY_CHANCE = 0.01


def find(agent: AgentView) -> Iterator[Finding]:
    evidence, requests = agent.evidence, agent.evidence.requests
    if agent.answered.all():
        return
    kinds = requests.error.copy()
    # Providers reword their errors, so a refusal that was not recognised is judged by its tool list.
    unexplained = (kinds == "other") & (requests.setup >= 0)
    unexplained &= ~np.isin(requests.setup, requests.setup[agent.answered])
    judged = cache(lambda setup, route: _broken_rule(evidence.setups[setup], evidence.routes[route].profile))
    kinds[unexplained] = list(map(judged, requests.setup[unexplained].tolist(), requests.route[unexplained].tolist()))
    for code in _CAUSE_AND_CURE:
        if (refused := kinds == code).any() and not _is_cured(agent, refused):
            yield _refusal(agent, code, refused)


def _is_cured(agent: AgentView, refused: Flags) -> bool:
    """A change followed the last refusal, and at the earlier rate the sessions since would have had another."""
    requests, began = agent.evidence.requests, agent.evidence.sessions.began
    hit = began[np.unique(requests.session[refused])]
    moments = (each.timestamp() for c in agent.result.changes for each in (c.at, c.rolled_back_at) if each)
    # A change's time is cut to the second.
    change = min((moment for moment in moments if moment + 1 > hit.max()), default=None)
    if change is None or len(hit) < 2:
        return False
    rate = (len(hit) - 1) / max(((began > hit.min()) & (began < change + 1)).sum(), len(hit))
    since = int((began > max(change, requests.time[refused].max())).sum())
    return since >= agent.policy.min_sessions and bool((1 - rate) ** since < _QUIET_BY_CHANCE)


def _broken_rule(setup: Setup, profile: Profile) -> str | None:
    deferred, whole = setup.deferred == 1, not setup.partial
    broken = {
        "search_unsupported": setup.strategy == "search" and profile.model.searches is False,
        "all_deferred": whole and len(deferred) and deferred.all(),
        "deferred_cache_control": (deferred & setup.cache_marked).any(),
        "deferred_without_search": whole and deferred.any() and not setup.has_search_tool,
    }
    return next((rule for rule in profile.api.refuses if broken[rule]), None)


def _refusal(agent: AgentView, code: str, refused: Flags) -> Finding:
    requests = agent.evidence.requests
    named = Counter(name for name in requests.error_tool[refused] if name)
    tools = [name for name, _ in named.most_common(MAX_LISTED)]
    latest = int(np.flatnonzero(refused)[np.argmax(requests.time[refused])])
    if code == "deferred_cache_control" and not tools and requests.setup[latest] >= 0:
        setup = agent.evidence.setups[requests.setup[latest]]
        tools = agent.listed(setup.tools[(setup.deferred == 1) & setup.cache_marked])
    cause, cure = _CAUSE_AND_CURE[code]
    count, sessions, day = int(refused.sum()), len(np.unique(requests.session[refused])), agent.day_of(latest)
    return Finding(
        code,
        f"The provider refused {display.plural(count, 'request')} in {display.plural(sessions, 'session')} because "
        f"{cause}{f' ({display.names(tools, 3)})' if tools else ''}{f', most recently on {day}' if day else ''}.",
        tools,
        cure,
        {"requests": count, "sessions": sessions, "last_seen": day},
        examples=agent.examples(requests.session[refused]),
    )
