"""Applying today's settings to a result that was made before they were set."""

from typing import TypeVar

from msgspec.structs import replace

from toolpin_analysis.configs import config_for
from toolpin_analysis.model.advice import Hold
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult, CohortResult, Result

_Result = TypeVar("_Result", bound=Result)


def under_present_names(policy: Policy, result: Result) -> Policy:
    """Settings under an agent's alias count as its own."""
    inherited = {
        agent.agent: policy.agents[alias]
        for agent in result.agents
        for alias in agent.aliases
        if alias in policy.agents
    }
    return policy.model_copy(update={"agents": inherited | policy.agents})


def with_holds(result: _Result, policy: Policy) -> _Result:
    """A hold that has been lifted stays, as part of what was said at the time."""
    day, policy = (result.until or result.analyzed_at).date(), under_present_names(policy, result)

    def held(agent: AgentResult) -> AgentResult:
        own = policy.for_agent(agent.agent)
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
    return replace(held, configs=[config_for(held, each.target) for each in cohort.configs])
