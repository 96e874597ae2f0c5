"""Applying today's holds to a result that was made before they were set."""

from typing import TypeVar

from msgspec.structs import replace

from toolpin_analysis.configs.advice import status_notes
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult, CohortResult, Hold, Result

_Result = TypeVar("_Result", bound=Result)


def with_holds(result: _Result, policy: Policy) -> _Result:
    """A hold that has been lifted stays, as part of what was said at the time."""
    day = (result.until or result.analyzed_at).date()

    def held(agent: AgentResult) -> AgentResult:
        name = next((name for name in (agent.agent, *agent.aliases) if name in policy.agents), agent.agent)
        own = policy.for_agent(name)
        if own.hold_until is None or own.hold_until < day:
            return agent
        return replace(
            agent, cohorts=[_held(cohort, Hold(own.hold_until, own.hold_reason)) for cohort in agent.cohorts]
        )

    return replace(result, agents=list(map(held, result.agents)))


def _held(cohort: CohortResult, hold: Hold) -> CohortResult:
    if cohort.verdict.hold == hold:
        return cohort
    held = replace(cohort, verdict=replace(cohort.verdict, hold=hold), worth_alerting=False)
    outdated, status = status_notes(cohort), status_notes(held)
    configs = [
        replace(each, notes=[*status, *(note for note in each.notes if note not in outdated)])
        for each in cohort.configs
    ]
    return replace(held, configs=configs)
