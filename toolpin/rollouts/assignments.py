"""What exporters are told about an agent's live experiments."""

from collections.abc import Mapping

from msgspec import Struct

from toolpin.rollouts.rollout import Rollout
from toolpin.rollouts.treatments import Setup
from toolpin_analysis.cohorts import cohort_key
from toolpin_analysis.model.comparison import State

MAX_AGE_SECONDS = 600  # how long an exporter goes on with a running experiment that it cannot ask about


class AssignedCohort(Struct, frozen=True, omit_defaults=True):
    """What an exporter needs to tell whether a session belongs."""

    model: str
    environment: str | None
    other_models: list[str]
    alone: bool  # the agent has no other cohort
    aliases: list[str] = []  # the ids that the setting `models` maps to its model


class Assigned(Struct, frozen=True, omit_defaults=True):
    name: str
    state: State
    share: float
    control: Setup
    treatment: Setup
    cohort: AssignedCohort | None = None  # without one, it is for every session


class Assignments(Struct, frozen=True, omit_defaults=True):
    """An exporter that knows no cohorts reads `experiment` alone, so that is null unless it is for every session."""

    agent: str
    max_age_seconds: int
    experiment: Assigned | None
    experiments: list[Assigned] = []


def assignments_of(agent: str, live: list[Rollout], models: Mapping[str, str]) -> Assignments:
    for_all = next((_assigned(each, None) for each in live if not each.other_cohorts), None)
    return Assignments(agent, MAX_AGE_SECONDS, for_all, [_assigned(each, _cohort(each, models)) for each in live])


def _assigned(rollout: Rollout, cohort: AssignedCohort | None) -> Assigned:
    control = rollout.control or Setup("load_all", [])  # an exporter never applies it: this means "defers nothing"
    return Assigned(rollout.name, rollout.state, rollout.share, control, rollout.treatment, cohort)


def _cohort(rollout: Rollout, models: Mapping[str, str]) -> AssignedCohort | None:
    if rollout.every_cohort:
        return None
    model = rollout.key[0]
    others = sorted({other or "" for other, _ in rollout.other_cohorts if other != model})
    aliases = sorted(alias for alias, named in models.items() if cohort_key(named, None)[0] == model)
    return AssignedCohort(model or "", rollout.environment, others, not rollout.other_cohorts, aliases)
