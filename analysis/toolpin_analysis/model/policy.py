"""The choices that shape a recommendation and cannot be measured."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, Field, InstanceOf, PlainSerializer, model_validator

from toolpin_analysis.model.comparison import Event, Experiment

if TYPE_CHECKING:  # the settings are read before NumPy is loaded
    from toolpin_analysis.stats.arrays import Floats

Preset = Literal["balanced", "latency", "cost", "context"]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]

_Amount = TypeVar("_Amount", float, "Floats")

# Dollars for a second of waiting, and for a million definition tokens in context.
PRESETS: dict[Preset, tuple[float, float]] = {
    "balanced": (0.01, 1.0),
    "latency": (0.1, 0.0),
    "cost": (0.0, 0.0),
    "context": (0.001, 10.0),
}


class Price(BaseModel):
    """Dollars for a million tokens. Cache rates that are left out follow the provider's usual multiples of `input`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    cache_write_long: Rate | None = None


class ArmSetup(BaseModel):
    """How one arm of an experiment loads its tools. `pins` name tools or whole servers."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    strategy: Literal["search", "load_all"]
    pins: list[str] = []
    namespaces: bool = False  # deferred functions are put in namespaces
    task_pins: dict[str, list[str]] = {}  # the tools that some tasks pin in place of `pins`


class ExperimentDesign(BaseModel):
    """What an experiment is meant to be, against which its traffic is checked."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    agent: str
    name: str
    share: Annotated[float, Field(gt=0, lt=1)]  # the latest
    # These two choose its cohort. None stands for any, and "" for sessions that have none.
    model: str | None = None
    environment: str | None = None
    control: ArmSetup | None = None
    treatment: ArmSetup | None = None
    events: list[Event] = []  # oldest first; empty where a team's own flags assign the arms
    # Once it has ended, the result that was last stored for each of its cohorts.
    kept: list[Annotated[InstanceOf[Experiment], PlainSerializer(msgspec.to_builtins)]] = []


class AgentPolicy(BaseModel):
    """What can be set for the fleet and overridden for one agent."""

    model_config = ConfigDict(extra="forbid")

    optimize: Preset = "balanced"
    usd_per_second: Rate | None = None
    context_usd_per_mtok: Rate | None = None
    max_pins: Annotated[int, Field(ge=0, le=20)] = 5
    min_sessions: Annotated[int, Field(ge=2)] = 20
    must_pin: list[str] = []
    never_pin: list[str] = []
    single_pins: bool = True
    rename_pinned_tools: bool = False
    accuracy_falling: bool = False
    loads_all: bool = False
    supports_search: bool | None = None
    price_multiplier: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0  # of list prices
    team: str | None = None
    hold_until: date | None = None
    hold_reason: str | None = None
    min_weekly_gain: Rate = 1.0
    max_success_drop: Annotated[float, Field(gt=0, le=100)] = 5  # percentage points

    @model_validator(mode="after")
    def _pins_agree(self) -> Self:
        if both := set(self.must_pin) & set(self.never_pin):
            raise ValueError(f"{min(both)} is in both must_pin and never_pin")
        return self

    @property
    def second_rate(self) -> float:
        return PRESETS[self.optimize][0] if self.usd_per_second is None else self.usd_per_second

    @property
    def context_rate(self) -> float:
        """Dollars for one definition token in one request."""
        per_million = PRESETS[self.optimize][1] if self.context_usd_per_mtok is None else self.context_usd_per_mtok
        return per_million / 1e6

    def score(self, usd: _Amount, seconds: _Amount, context_tokens: _Amount) -> _Amount:
        """Money, waiting and context as one number, by which setups are ranked. Lower is better."""
        return usd + self.second_rate * seconds + self.context_rate * context_tokens


class Policy(AgentPolicy):
    window_days: Annotated[int, Field(gt=0)] = 28
    prices: dict[str, Price] = {}
    models: dict[str, Annotated[str, Field(min_length=1)]] = {}  # by an opaque id, such as that of a deployment
    agents: dict[str, AgentPolicy] = {}
    experiments: list[ExperimentDesign] = []
    max_replay_requests: Annotated[int, Field(ge=100)] = 30_000

    def for_agent(self, agent: str) -> Self:
        """A subagent takes its parent's team, unless it has its own."""
        overrides: dict[str, Any] = {}
        if (parent := self.agents.get(agent.rpartition("/")[0])) and parent.team:
            overrides["team"] = parent.team
        if own := self.agents.get(agent):
            overrides |= own.model_dump(exclude_unset=True)
        return self.model_copy(update=overrides)

    def also_pinning(self, names: list[str]) -> Self:
        return self.model_copy(update={"must_pin": list(dict.fromkeys([*self.must_pin, *names]))}) if names else self

    def alone(self) -> "Policy":
        """A copy without the other settings, which hold tokens that must not reach another process."""
        return Policy(**{name: getattr(self, name) for name in Policy.model_fields})

    def optimizing(self, preset: Preset | None) -> Self:
        """A preset that a command or a request names overrides every rate in the settings."""
        if preset is None:
            return self
        rates = {"optimize": preset, "usd_per_second": None, "context_usd_per_mtok": None}
        agents = {name: own.model_copy(update=rates) for name, own in self.agents.items()}
        return self.model_copy(update={**rates, "agents": agents})
