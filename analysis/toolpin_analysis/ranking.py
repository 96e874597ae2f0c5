"""Which advice comes first. Each cohort is ranked by its own gain, and an agent by its foremost cohort."""

from collections.abc import Iterable

from toolpin_analysis.model.result import AgentResult, CohortResult


def rank(agents: Iterable[AgentResult]) -> list[AgentResult]:
    return sorted(agents, key=lambda agent: (*by_gain(foremost(agent)), agent.agent))


def foremost(agent: AgentResult) -> CohortResult:
    """The cohort to speak of first: the one that gains most from a change, or else the lead."""
    return cohorts_to_show(agent)[0]


def cohorts_to_show(agent: AgentResult) -> list[CohortResult]:
    """The lead, and each other cohort that should change, the foremost first. A retired one is never among them."""
    lead, *others = active_cohorts(agent)
    return sorted([lead, *(each for each in others if each.verdict.change)], key=by_gain)


def active_cohorts(agent: AgentResult) -> list[CohortResult]:
    """The cohorts that have not stopped. Once the whole agent has, only the lead is left to speak for it."""
    return [each for each in agent.cohorts if not each.stopped] or [agent.lead]


def by_gain(cohort: CohortResult) -> tuple[bool, float, bool]:
    """Advised changes first, the largest gain at the top, and those without a verdict last."""
    return not cohort.verdict.change, -_gain(cohort), cohort.verdict.strategy == "unknown"


def _gain(cohort: CohortResult) -> float:
    """Over a week, or over the traffic seen when that is under a day."""
    if cohort.stopped:
        return 0
    if cohort.weekly_saving and cohort.weekly_saving.score:
        return cohort.weekly_saving.score.value
    return cohort.saving.score.value * cohort.sessions if cohort.saving and cohort.saving.score else 0
