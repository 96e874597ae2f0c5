"""What `toolpin check` is given about an agent's traffic, and what it says of a tool list."""

from msgspec import Struct

from toolpin_analysis.model.advice import Guidance
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.findings import Finding
from toolpin_collector.records import Definition


class UsedTool(Struct, frozen=True, kw_only=True):
    """A tool in the list that a cohort has now."""

    name: str
    server: str | None
    member: str | None
    definition: Definition | None
    loaded: bool
    calls: int
    searches: int  # that led to a call of it
    queries: dict[str, int]  # of those searches, where they are kept, each with how often it was sent
    returned_share: float  # of sessions, those in which a search loaded it


class Demand(Struct, frozen=True, kw_only=True):
    """What one cohort asks of its tool list."""

    agent: str
    model: str | None
    environment: str | None
    sessions: int
    weekly_sessions: float | None
    searches: bool  # it defers tools, so a new one would be deferred too
    names_stay_visible: bool  # of its deferred tools
    search_tools: list[str]
    tools: list[UsedTool]
    usd_per_loaded_token: float | None  # in a mean session, for a token that is in every request
    usd_per_found_token: float | None  # the same for one that a search loads


class Demands(Struct, frozen=True, kw_only=True):
    schema: int = 1
    cohorts: list[Demand]


class Lost(Struct, frozen=True):
    tool: str
    searches: int  # past ones that would no longer find it
    removed: bool
    calls: int
    queries: list[str]


class CostChange(Struct, frozen=True, kw_only=True):
    """What the new list adds to one cohort's bill."""

    agent: str
    model: str | None
    environment: str | None
    session_usd: Figure | None
    weekly_usd: Figure | None


class Check(Struct, frozen=True, kw_only=True):
    schema: int = 1
    model: str  # whose tokens are counted
    tools: int
    tokens: Figure
    added_tokens: Figure | None  # null with no earlier list; the next three are then empty
    added: list[str]
    removed: list[str]
    reworded: list[str]
    lost: list[Lost]
    replayed_searches: int | None  # null without traffic
    costs: list[CostChange]
    findings: list[Finding]
    guidance: Guidance
    over_budget: list[str]  # max_tokens and max_increase, where they are passed

    @property
    def fails(self) -> bool:
        return bool(self.over_budget or self.lost)
