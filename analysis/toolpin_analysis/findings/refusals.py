"""Requests that the provider refused with a 400 because of their tools."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.evidence import Flags, Setup
from toolpin_analysis.findings.view import MAX_LISTED, AgentView
from toolpin_analysis.result import Finding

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
}
CODES = tuple(_CAUSE_AND_CURE)


def find(agent: AgentView) -> Iterator[Finding]:
    requests = agent.evidence.requests
    if agent.answered.all():
        return
    kinds = requests.error.copy()
    # Providers reword their errors, so a refusal that was not recognised is judged by its tool list.
    unexplained = (kinds == "other") & (requests.setup >= 0)
    if "all_deferred" in agent.evidence.profile.api.refuses:
        never_accepted = np.setdiff1d(requests.setup[unexplained], requests.setup[agent.answered])
        rules = np.full(len(agent.evidence.setups), None, dtype=object)
        rules[never_accepted] = [_broken_rule(agent.evidence.setups[setup]) for setup in never_accepted]
        kinds[unexplained] = rules[requests.setup[unexplained]]
    for code in _CAUSE_AND_CURE:
        if (refused := kinds == code).any():
            yield _refusal(agent, code, refused)


def _broken_rule(setup: Setup) -> str | None:
    deferred = setup.deferred == 1
    if len(deferred) and deferred.all() and not setup.partial:
        return "all_deferred"
    return "deferred_cache_control" if (deferred & setup.cache_marked).any() else None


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
    )
