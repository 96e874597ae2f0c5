"""One row for agents that get one piece of advice, and one for the many projects that are too small for any."""

from typing import NamedTuple

from toolpin.views.subjects import Subject, fleet_rows
from toolpin_analysis import display
from toolpin_analysis.common_servers import needs_sessions
from toolpin_analysis.findings.urgency import is_pressing
from toolpin_analysis.model.result import AgentResult
from toolpin_analysis.platforms import client_of

_MOST_SMALL_ROWS = 3


class Folded(NamedTuple):
    rows: list[Subject]
    small: list[AgentResult]  # coding agents with nothing to act on, which share one row


def fold(agents: list[AgentResult]) -> Folded:
    """An agent with something urgent always keeps its own row."""
    present = {agent.agent for agent in agents}
    own = [agent for agent in agents if agent.lead.follows not in present or _is_urgent(agent)]
    small = [agent for agent in own if _has_nothing_to_act_on(agent)]
    if len(small) <= _MOST_SMALL_ROWS:
        small = []
    folded = {agent.agent for agent in small}
    return Folded(fleet_rows(agent for agent in own if agent.agent not in folded), small)


def projects_of(agent: AgentResult) -> list[str]:
    """The projects whose advice this agent holds, itself included. A subagent counts as part of its project."""
    holds = agent.shared and agent.shared.advised == agent.agent
    return [name for name in agent.shared.agents if "/" not in name] if agent.shared and holds else [agent.agent]


def others_in_words(agent: AgentResult) -> str:
    """Such as "and 39 more projects", or nothing."""
    others = len(projects_of(agent)) - 1
    return f"and {display.plural(others, 'more project')}" if others > 0 else ""


def _is_urgent(agent: AgentResult) -> bool:
    return any(is_pressing(agent, finding) for finding in agent.findings)


def _has_nothing_to_act_on(agent: AgentResult) -> bool:
    idle = all(each.verdict.nothing_to_pin or needs_sessions(each) for each in agent.cohorts)
    return idle and client_of(agent.lead.host).coding and not (_is_urgent(agent) or others_in_words(agent))
