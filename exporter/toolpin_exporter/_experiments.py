"""The collector's answer about an agent's experiments, and which sessions each one is for."""

import functools
import hashlib
import re
from typing import Annotated, Literal

import msgspec

from toolpin_exporter._warnings import warn_once

Arm = Literal["control", "treatment"]

_SNAPSHOT = re.compile(r"[-@]20\d\d-?\d\d-?\d\d$")
# A request may say more than its response, which names the cohort: a route, a region, a version or an alias.
_ROUTING = re.compile(r"^.*(/|anthropic\.)|(-latest|-v\d+(:\d+)?)$")


class Setup(msgspec.Struct, frozen=True):
    strategy: Literal["search", "load_all"]
    pins: frozenset[str] = frozenset()
    servers: list[str] | None = None
    namespaces: dict[str, list[str]] | None = None
    task_pins: dict[str, frozenset[str]] = {}

    def for_task(self, task: str | None) -> "Setup":
        return msgspec.structs.replace(self, pins=self.task_pins.get(task or "", self.pins), task_pins={})


class Cohort(msgspec.Struct, frozen=True):
    model: str
    environment: str | None
    other_models: tuple[str, ...]  # that the agent uses
    alone: bool  # the agent has no other cohort
    aliases: tuple[str, ...] = ()  # ids that stand for its model

    def holds(
        self, model: str | None, environments: set[str | None], sent: list[tuple[str | None, str | None]]
    ) -> bool:
        """`environments` are those that the session's calls could be labelled with.

        What a session leaves unsaid is taken from the agent's traffic, unless this process has `sent` something else.
        """
        if self.alone and not model and environments == {None}:
            environments = {environment for _, environment in sent} or {self.environment}
        if self.environment not in environments:
            return False
        if len(environments) > 1:
            warn_once("the agent's clients differ in environment, so call assignment() in a context that names it")
            return False
        if not model and (self.other_models or any(used and not _is_model(self, used) for used, _ in sent)):
            warn_once("the agent uses several models, so a session joins an experiment only by assignment(model=...)")
            return False
        return not model or _is_model(self, model)


class Experiment(msgspec.Struct, frozen=True):
    name: str
    state: str
    share: float
    control: Setup
    treatment: Setup
    cohort: Cohort | None = None  # None stands for every session

    def suits(self, model: str | None) -> bool:
        return not (model and self.cohort) or _is_model(self.cohort, model)


class Answer(msgspec.Struct):
    max_age_seconds: Annotated[float, msgspec.Meta(ge=0)]
    experiment: Experiment | None
    experiments: list[Experiment] | None = None

    @property
    def live(self) -> list[Experiment]:
        """A collector that knows no cohorts gives `experiment` alone."""
        return self.experiments or ([self.experiment] if self.experiment else [])


def arm_of(experiment: str, session: str, share: float) -> Arm:
    digest = hashlib.sha256(f"{experiment}\n{session}".encode()).digest()
    return "treatment" if int.from_bytes(digest[:4], "big") / 2**32 < share else "control"


@functools.lru_cache(maxsize=1024)
def _is_model(cohort: Cohort, model: str) -> bool:
    if model in cohort.aliases or model.partition("/")[2] in cohort.aliases:  # a gateway puts its route first
        return True
    name = _SNAPSHOT.sub("", model)
    return name not in cohort.other_models and cohort.model in (name, _SNAPSHOT.sub("", _ROUTING.sub("", model)))
