"""Each group of failed searches as a need, with what it cost and how its sessions ended."""

from collections import Counter

import numpy as np

from toolpin_analysis.findings import costs
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.advice import Saving
from toolpin_analysis.model.evidence import Flags
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.searches import Need
from toolpin_analysis.searches.causes import Group
from toolpin_analysis.searches.namespaces import opens_namespace
from toolpin_analysis.stats.shares import chances_of_falls

MOST_NEEDS, MOST_QUERIES = 10, 10
_BY_CHANCE = 0.05  # for all the needs of a cohort together


def find_needs(agent: AgentView, advised: Saving | None) -> list[Need]:
    """Those that hurt success first, then the longest wait. `advised` is what the advised change saves."""
    groups = sorted(agent.failure_groups, key=lambda group: -len(group.searches))[:MOST_NEEDS]
    if not groups:
        return []
    by_namespace = opens_namespace(agent.evidence)
    needs = [_need(agent, group, advised, len(groups), by_namespace) for group in groups]
    return sorted(needs, key=lambda need: (not need.hurts_success, -need.seconds.value))


def _need(agent: AgentView, group: Group, advised: Saving | None, rivals: int, by_namespace: Flags) -> Need:
    chosen = np.isin(np.arange(len(agent.search_session)), group.searches)
    touched = np.bincount(agent.search_session[chosen], minlength=len(agent.sessions_now)) > 0
    own, others = _outcomes(agent, touched), _outcomes(agent, agent.sessions_now & ~touched)
    hurts = False
    if own and others:
        hits, trials = np.array([others, own]).T[:, :, None]
        hurts = bool(chances_of_falls(hits, trials)[0] < _BY_CHANCE / rivals)
    # Where most of these sessions fail, the tool that the model settled for was not the answer.
    settled = group.cause == "wording" and hurts and own is not None and 2 * own[0] < own[1] and group.settled
    waste, tool = costs.of_searches(agent, chosen), None if settled else group.tool
    gain = advised.score.value if advised and advised.score else 0
    queries = Counter(sorted(query for query in agent.evidence.searches.query[chosen] if query))
    return Need(
        words=group.words,
        queries=[query for query, _ in queries.most_common(MOST_QUERIES)],
        searches=len(group.searches),
        sessions=int(touched.sum()),
        of_sessions=int(agent.sessions_now.sum()),
        seconds=_waiting(agent, chosen),
        cost_usd=waste.cost_usd and waste.cost_usd.times(agent.sessions_now.sum()),
        successes=own and own[0],
        outcomes=own and own[1],
        other_successes=others and others[0],
        other_outcomes=others and others[1],
        cause="missing_tool" if settled else group.cause,
        tool=tool.name if tool else None,
        server=tool.server if tool else None,
        opens_namespaces=bool(by_namespace[chosen].all()),
        hurts_success=hurts,
        outweighs_pins=hurts or (waste.score is not None and waste.score.value > gain),
        examples=agent.examples(np.flatnonzero(touched)),
    )


def _outcomes(agent: AgentView, sessions: Flags) -> tuple[int, int] | None:
    """Successes, and how many have an outcome."""
    success = agent.evidence.sessions.success[sessions]
    known = int((~np.isnan(success)).sum())
    return (int(np.nansum(success)), known) if known else None


def _waiting(agent: AgentView, chosen: Flags) -> Figure:
    searches = agent.evidence.searches
    timed = float(np.nansum(searches.seconds[chosen & searches.round_trip]))
    untimed = int((chosen & searches.round_trip & np.isnan(searches.seconds)).sum())
    rest = agent.estimates.timing.mean.times(untimed)
    return Figure(timed + rest.value, timed + rest.low, timed + rest.high, rest.basis if untimed else "measured")
