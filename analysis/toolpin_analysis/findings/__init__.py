"""Things in an agent's traffic that deserve a look, each with evidence, its cost and what to do."""

from collections.abc import Callable

from toolpin_analysis.findings import (
    broken_search,
    caching,
    calls,
    churn,
    dear_searches,
    harm,
    loading,
    pin_limits,
    pins,
    refusals,
    searches,
    tool_changes,
    wording,
)
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.findings import Finding

_FAMILIES = (
    refusals,
    broken_search,
    pins,
    pin_limits,
    loading,
    searches,
    dear_searches,
    calls,
    tool_changes,
    churn,
    caching,
    wording,
)
# These count all the sessions in view, so they are given only those since a change that may have cured them.
_OF_EVERY_SESSION = (calls, tool_changes, churn)
CODES = tuple(code for family in (harm, *_FAMILIES) for code in family.CODES)
# These mean that the setup is broken or harmful, whatever it costs.
URGENT = frozenset((*harm.CODES, *refusals.CODES, *broken_search.CODES))


def find_all(agent: AgentView, since_last_change: Callable[[], AgentView]) -> list[Finding]:
    """At most one finding for each code: the urgent ones, then the most costly, then those with no price."""
    found = {family: list(family.find(agent)) for family in _FAMILIES}
    if not agent.as_now.all() and any(found[family] for family in _OF_EVERY_SESSION):
        later = since_last_change()
        found |= {family: list(family.find(later)) for family in _OF_EVERY_SESSION}
    return sorted((finding for findings in found.values() for finding in findings), key=_rank)


def _rank(finding: Finding) -> tuple[bool, float]:
    score = finding.cost.score.value if finding.cost and finding.cost.score else 0
    return finding.code not in URGENT, -score
