"""A cohort's advice: the verdict, the figures of each setup, and the configuration to paste."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct, structs

from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.figure import Figure


class Reason(Struct, frozen=True):
    code: str
    text: str


class SetupFigures(Struct, frozen=True):
    """What a setup does to context, money and time."""

    first_prompt_tokens: Figure | None  # median over sessions
    definition_tokens: Figure | None  # in context, mean over requests
    cost_usd: Figure | None  # this and the next two: mean over sessions
    searches: Figure | None
    search_seconds: Figure | None


class Strategies(Struct, frozen=True):
    current: SetupFigures
    load_all: SetupFigures
    search: SetupFigures
    pinned: SetupFigures  # search with verdict.pins
    servers: SetupFigures | None = None  # search with verdict.servers
    namespaces: SetupFigures | None = None  # search with the best pins, and the other functions in namespaces


class Saving(Struct, frozen=True):
    """The current setup minus another, so a loss is negative. `score` ranks and is never shown as money."""

    cost_usd: Figure | None
    search_seconds: Figure | None
    context_tokens: Figure | None  # definition tokens, summed over requests
    score: Figure | None

    def times(self, factor: float) -> "Saving":
        return Saving(*(figure and figure.times(factor) for figure in structs.astuple(self)))


class OtherSearch(Struct, frozen=True):
    """The provider's own search for an agent behind a bridge, or a bridge for a model with no search of its own."""

    through: Literal["bridge", "provider"]
    pins: list[str]
    figures: SetupFigures
    saving: Saving  # against the advised setup, for a mean session
    better: bool  # at both ends of the range


class CurvePoint(Struct, frozen=True):
    """Search with the best `pins` tools pinned."""

    pins: int
    tools: list[str]
    definition_tokens: float
    search_seconds: float
    cost_usd: float | None


class Guidance(Struct, frozen=True):
    strategy: Strategy
    reasons: list[Reason]
    tools: int | None = None  # in the current list, without search tools


class Hold(Struct, frozen=True):
    until: date
    reason: str | None


class Candidate(Struct, frozen=True):
    """A setup that probably wins, but not at both ends of its range. Its keys mean what they do in a verdict."""

    strategy: Literal["search", "load_all"]
    pins: list[str]
    servers: list[str] | None
    namespaces: dict[str, list[str]]
    task_pins: dict[str, list[str]]
    saving: Saving  # against the current setup
    summary: str


class TaskPins(Struct, frozen=True):
    task: str
    sessions: int
    pins: list[str]
    saving: Saving | None  # for a mean session of this task; null where these pins are in use already


class Verdict(Struct, frozen=True):
    strategy: Strategy
    change: bool
    pins: list[str]  # the best set under search; the pins in use stay while no set is surely better
    servers: list[str] | None  # null unless the host pins whole servers
    reasons: list[Reason]
    summary: str  # plain words, at most 120 characters
    current_strategy: Strategy
    current_pins: list[str]  # empty unless the current strategy is search
    current_servers: list[str] | None
    flips_at_usd_per_second: float | None
    hold: Hold | None  # only while it lasts
    # By server, the tools to pin without the rest of it, where the host pins whole servers. None is in `servers`.
    single_pins: dict[str, list[str]] = {}
    current_single_pins: dict[str, list[str]] = {}
    namespaces: dict[str, list[str]] = {}  # to make, each with the deferred functions to move into it
    task_pins: dict[str, list[str]] = {}  # by task, the pins that take the place of `pins`
    current_task_pins: dict[str, list[str]] = {}
    worth_trying: Candidate | None = None  # in an experiment

    @property
    def nothing_to_pin(self) -> bool:
        return any(reason.code == "nothing_to_pin" for reason in self.reasons)


Scope = Literal["project", "user", "company"]


class Adoption(Struct, frozen=True):
    """Of the recent sessions whose log shows their setup, how many run the advised one."""

    since: datetime
    sessions: int
    on_advice: int


class SharedAdvice(Struct, frozen=True):
    """Agents that have one set of settings, and so one piece of advice."""

    scope: Scope
    agents: list[str]
    advised: str  # the one whose verdict, strategies, savings and configs are those of them all
    sessions: int


class WhatIf(Struct, frozen=True, kw_only=True):
    agent: str
    strategy: Strategy
    pins: list[str]
    current: SetupFigures
    proposed: SetupFigures
    saving: Saving
    summary: str
    notes: list[str] = []
    model: str | None = None  # with the next, the cohort that was replayed
    environment: str | None = None


class ConfigFile(Struct, frozen=True):
    """One block to paste, valid in its language."""

    path: str | None  # null where it goes into the agent's own code
    language: str
    text: str


class Config(Struct, frozen=True):
    target: str
    language: str
    snippet: str  # all the files as one text
    notes: list[str] = []
    files: list[ConfigFile] = []
