"""What a view speaks of: one cohort, with the agent that it belongs to."""

from collections.abc import Iterable
from dataclasses import dataclass

from toolpin_analysis.cohorts import cohort_name
from toolpin_analysis.model.result import AgentResult, CohortResult
from toolpin_analysis.ranking import by_gain, cohorts_to_show


@dataclass(frozen=True)
class Subject:
    agent: AgentResult
    cohort: CohortResult
    change: str = ""  # the id of one of its changes, which a link then opens

    @property
    def cohort_name(self) -> str | None:
        """None for an agent's only cohort."""
        return cohort_name(self.cohort.model, self.cohort.environment) if len(self.agent.cohorts) > 1 else None

    @property
    def name(self) -> str:
        return f"{self.agent.agent} on {self.cohort_name}" if self.cohort_name else self.agent.agent


def subjects_of(agent: AgentResult) -> list[Subject]:
    return [Subject(agent, cohort) for cohort in agent.cohorts]


def ranked(subjects: Iterable[Subject]) -> list[Subject]:
    """Changes first, each by its own gain, whichever agent it belongs to."""
    return sorted(subjects, key=lambda subject: by_gain(subject.cohort))


def fleet_rows(agents: Iterable[AgentResult]) -> list[Subject]:
    """Every agent gets a row, and so does each further cohort that should change."""
    return ranked(Subject(agent, cohort) for agent in agents for cohort in cohorts_to_show(agent))
