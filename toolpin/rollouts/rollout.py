"""An experiment that toolpin runs, as it is stored, asked for and answered."""

from datetime import datetime, timedelta

from msgspec import Struct

from toolpin.rollouts.treatments import Setup, Strategy
from toolpin_analysis.cohorts import Key, cohort_key, cohort_name
from toolpin_analysis.model.comparison import Event, Experiment, State
from toolpin_analysis.model.policy import ArmSetup, ExperimentDesign
from toolpin_collector.errors import UserError

DEFAULT_SHARE = 0.1
_CLOCK_SKEW = timedelta(hours=1)


class StartRequest(Struct, frozen=True, forbid_unknown_fields=True):
    """With neither `strategy` nor `pins`, the treatment is the cohort's advice."""

    agent: str
    share: float = DEFAULT_SHARE
    name: str | None = None
    strategy: Strategy | None = None
    pins: list[str] | None = None
    model: str | None = None  # this and the next choose the cohort; "" asks for one that has none
    environment: str | None = None


class Rollout(Struct, frozen=True, kw_only=True):
    agent: str
    name: str
    model: str | None = None
    environment: str | None = None
    every_cohort: bool = False  # it was started with no cohort to name, so it is for all the agent's sessions
    other_cohorts: list[Key] = []  # each model and environment that the agent has used beside it
    state: State
    share: float
    control: Setup | None  # the agent's own setup at the start; null if its traffic did not show it
    treatment: Setup
    events: list[Event]  # oldest first
    invalid_since: datetime | None = None

    @property
    def key(self) -> Key:
        return cohort_key(self.model, self.environment)

    @property
    def started(self) -> datetime:
        return self.events[0].time

    @property
    def read_from(self) -> datetime:
        """An analysis from this time on has all its sessions, even from an agent whose clock is slow."""
        return self.started - _CLOCK_SKEW

    @property
    def cohort_words(self) -> str:
        return "every model and environment" if self.every_cohort else cohort_name(self.model, self.environment)

    @property
    def needs_model(self) -> bool:
        """Whether a session must name its model to take part."""
        return any(model != self.key[0] for model, _ in self.other_cohorts)

    def covers(self, key: Key) -> bool:
        return self.every_cohort or self.key == key

    def design(self, kept: list[Experiment]) -> ExperimentDesign:
        setups = (self.control, self.treatment)
        control, treatment = (
            ArmSetup(strategy=each.strategy, pins=each.pins, namespaces=bool(each.namespaces), task_pins=each.task_pins)
            if each
            else None
            for each in setups
        )
        return ExperimentDesign(
            agent=self.agent,
            name=self.name,
            share=self.share,
            model=None if self.every_cohort else self.model or "",
            environment=None if self.every_cohort else self.environment or "",
            control=control,
            treatment=treatment,
            events=self.events,
            kept=kept,
        )


class Standing(Struct, kw_only=True):
    """An agent's experiments, the live ones first, and those that its new sessions now follow."""

    schema: int = 1
    agent: str
    current: Rollout | None  # the first of `live`
    live: list[Rollout] = []  # at most one for each cohort, the latest first
    experiments: list[Experiment]

    def only(self, name: str | None) -> "Standing":
        """With None, all."""
        live = [each for each in self.live if name in (None, each.name)]
        experiments = [each for each in self.experiments if name in (None, each.name)]
        if name is not None and not experiments:
            raise UserError(f"{self.agent} has no experiment named {name}: `toolpin experiment list` shows them all.")
        return Standing(agent=self.agent, current=next(iter(live), None), live=live, experiments=experiments)


class ExperimentList(Struct, kw_only=True):
    """The experiments that were started here, the latest first."""

    schema: int = 1
    experiments: list[Rollout]
