"""The one result that the terminal, JSON, reports and metrics render. Keys may be added, never renamed."""
# ruff: noqa: RUF012
# msgspec copies an empty default, and ruff cannot see that a class from another module is a Struct.

from datetime import date, datetime
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, structs

from toolpin_analysis.model.activity import Activity, Day
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.comparison import Experiment, Success
from toolpin_analysis.model.evidence import SetAside, Strategy
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.savings import Savings, add_by_team, add_savings
from toolpin_analysis.model.searches import Need, ToolSearches, Wording
from toolpin_collector.batch import Ingest
from toolpin_collector.records import PinUnit, ToolKind

CohortState = Literal["change", "held", "stopped", "keep", "shared", "unknown"]


class Reason(Struct, frozen=True):
    code: str
    text: str


class Tokens(Struct, frozen=True):
    uncached: int | None
    cache_read: int | None
    cache_write: int | None
    output: int | None


class ToolUse(Struct, frozen=True):
    name: str
    calls: int
    sessions: int
    definition_tokens: Figure | None
    failed: int | None
    deferred: bool | None  # in the setup now in use
    in_catalog: bool  # offered in the setup now in use
    kind: ToolKind
    pin_unit: PinUnit
    server: str | None
    member: str | None
    bridged: bool = False  # it stands behind a bridge, or is pinned beside one
    forced: bool = False  # a request's `tool_choice` names it, so it must stay loaded
    searches: int = 0  # that loaded it for a call
    daily_calls: list[int] = []  # by day in UTC, up to that of `last_seen`; empty if no call has a time
    definition: str | None = None  # the id of the latest one seen
    cost_usd: Figure | None = None  # what its definition adds to a mean session; null in an agent's own list


class ServerUse(Struct, frozen=True):
    """An MCP server or a namespace. Counts of tools and tokens are null unless all its tools are known."""

    name: str
    tools: int | None
    loaded_tools: int | None  # in the setup now in use
    definition_tokens: Figure | None  # of all its tools
    context_tokens: Figure | None  # in every request now, before any search
    calls: int
    sessions: int
    most_used: list[str]


class ToolCount(Struct, frozen=True):
    """Of the setup now in use, with search and built-in tools."""

    loaded: int | None
    deferred: int | None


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


class SearchUse(Struct, frozen=True):
    count: int
    empty: int
    fruitless: int
    seconds: Figure | None  # the median for one search
    seconds_p90: Figure | None
    timed: int
    tools: list[str] = []  # the search tools of the setup now in use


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


class BridgeUse(Struct, frozen=True):
    """The search tool and the call tool that stand before the real tools."""

    product: str | None  # the known one that has these names
    search: str | None
    call: str
    listed: bool  # a tool list names every tool behind it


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


class Finding(Struct, frozen=True):
    code: str
    text: str
    tools: list[str]
    action: str
    evidence: dict[str, float | str | None] = {}
    cost: Saving | None = None  # what fixing it would save, for a mean session
    examples: list[str] = []  # the ids of the latest sessions that show it


class Gap(Struct, frozen=True):
    """Something the source lacks."""

    code: str
    text: str
    weakens: str
    remedy: str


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


class Usage(Savings, frozen=True, kw_only=True):
    """What an agent and a cohort both have: the counts of their own sessions."""

    agent: str
    team: str | None
    first_seen: datetime
    last_seen: datetime
    sessions: int
    requests: int
    tokens: Tokens
    tools: list[ToolUse]  # most called first
    most_used: list[str]
    search: SearchUse
    activity: Activity

    @property
    def counts(self) -> dict[str, Any]:
        """These fields alone, to make an agent's or a cohort's result with."""
        return {name: getattr(self, name) for name in Usage.__struct_fields__ if name not in Savings.__struct_fields__}


class CohortResult(Usage, frozen=True, kw_only=True):
    """An agent's sessions on one model in one environment, and the advice for them."""

    model: str | None
    environment: str | None = None
    host: str
    provider: str | None
    api: str | None
    framework: str | None = None
    stopped: bool = False
    servers: list[ServerUse] = []
    tool_count: ToolCount = ToolCount(None, None)
    bridge: BridgeUse | None = None
    other_search: OtherSearch | None = None
    replayed_sessions: int
    strategies: Strategies
    guidance: Guidance
    verdict: Verdict
    follows: str | None = None  # the agent whose advice is this cohort's too, because they share their settings
    adoption: Adoption | None = None  # null without a verdict
    saving: Saving | None  # of the advised change, for a mean session; null without one
    weekly_saving: Saving | None  # the same for a week of traffic; null too when the traffic spans under a day
    worth_alerting: bool  # a change is advised, is not on hold, and passes min_weekly_gain
    curve: list[CurvePoint]
    tasks: list[TaskPins] = []  # those with pins of their own, advised or in use, the largest first
    days: list[Day] = []  # the latest with traffic, the oldest first
    needs: list[Need] = []
    tool_searches: list[ToolSearches] = []  # by name, the tools that some search was for
    latest_sessions: list[str] = []  # a few ids
    wording: Wording | None = None  # null unless some kept query led to a tool with a known definition
    queries_kept: bool = False
    findings: list[Finding] = []
    gaps: list[Gap] = []
    configs: list[Config] = []  # the targets that fit this cohort, the best fit first
    changes: list[Change] = []  # the latest and the notable ones, newest first
    verification: Change | None = None  # the latest change of setup
    experiments: list[Experiment] = []  # the latest first
    success: Success | None = None  # null without outcomes

    @property
    def state(self) -> CohortState:
        verdict = self.verdict
        if verdict.change:
            return "held" if verdict.hold else "stopped" if self.stopped else "change"
        if verdict.nothing_to_pin:
            return "keep"
        return "shared" if self.follows else "unknown" if verdict.strategy == "unknown" else "keep"


class AgentResult(Usage, frozen=True, kw_only=True):
    """All of an agent's traffic. It has no advice: each cohort has its own."""

    findings: list[Finding] = []  # this and the next four cover every cohort
    changes: list[Change] = []  # the latest and the notable ones, newest first
    verification: Change | None = None  # the latest change of setup
    experiments: list[Experiment] = []
    success: Success | None = None
    aliases: list[str] = []  # other names that find this agent
    shared: SharedAdvice | None = None
    set_aside: list[SetAside] = []
    cohorts: list[CohortResult]  # the lead first; never empty

    @property
    def lead(self) -> CohortResult:
        """The cohort that is meant where none is named."""
        return self.cohorts[0]


class OlderAgent(Savings, frozen=True):
    """It has traffic in the store, and none in the period."""

    agent: str
    team: str | None
    last_seen: datetime
    since: date  # the start of a period that ends with its traffic


class RememberedAgent(Savings, frozen=True):
    """It is neither in the period nor among the older agents, as when all its traffic has been pruned."""

    agent: str
    team: str | None


class Result(Struct, kw_only=True):
    schema: int = 1
    ingest: Ingest | UnsetType = UNSET
    analyzed_at: datetime
    since: datetime | None = None
    until: datetime | None = None
    generated: bool = False  # the traffic is the demo's
    notes: list[str] = []
    agents: list[AgentResult] = []  # the largest weekly gain first
    older: list[OlderAgent] = []  # the last seen first
    remembered: list[RememberedAgent] = []
    # These four are added up when the result is written, so that they hold for any selection of its agents.
    saved_usd: Figure | None = None
    bill_usd: float | None = None
    bill_since: datetime | None = None
    savings_of_teams: dict[str, Savings] = {}

    @property
    def savers(self) -> list[AgentResult | OlderAgent | RememberedAgent]:
        """Every agent whose savings count, with or without traffic in the period."""
        return [*self.agents, *self.older, *self.remembered]

    @property
    def savings(self) -> Savings:
        return add_savings({each.agent: each for each in self.savers})

    @property
    def savings_by_team(self) -> dict[str, Savings]:
        return add_by_team((each.agent, each.team, each) for each in self.savers)

    def named(self, name: str | None) -> list[AgentResult]:
        """The agents that have or had this name, an exact match first. With None, all."""
        found = [agent for agent in self.agents if name in (None, agent.agent, *agent.aliases)]
        return sorted(found, key=lambda agent: agent.agent != name)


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
