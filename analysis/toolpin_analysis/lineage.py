"""A cohort with the models that it took over from, which together are one history."""

from toolpin_analysis.cohorts import cohort_key, key_of
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.result import AgentResult, CohortResult


def changes_leading_to(agent: AgentResult, cohort: CohortResult) -> list[Change]:
    """The newest first: its own, and those of each earlier model up to the move."""
    lists = [agent.changes, *(each.changes for each in agent.cohorts)]
    every = {change.id: change for changes in lists for change in changes}
    keys, found = {key_of(cohort)}, []
    for change in sorted(every.values(), key=lambda change: change.at, reverse=True):
        if key_of(change) in keys:
            found.append(change)
            if change.earlier_model:
                keys.add(cohort_key(change.earlier_model, change.environment))
    return found


def earlier_cohorts(agent: AgentResult, cohort: CohortResult) -> list[CohortResult]:
    moves = [change for change in changes_leading_to(agent, cohort) if change.earlier_model]
    keys = {cohort_key(change.earlier_model, change.environment) for change in moves} - {key_of(cohort)}
    return [each for each in agent.cohorts if key_of(each) in keys]


def cohort_with(agent: AgentResult, change: Change) -> CohortResult | None:
    """The one whose history has this change. None once its model and environment have left the window."""
    own = (each for each in agent.cohorts if key_of(each) == key_of(change))
    heirs = (each for each in agent.cohorts if change in changes_leading_to(agent, each))
    return next(own, None) or next(heirs, None)
