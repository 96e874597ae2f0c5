"""The one result that the terminal, JSON, reports and metrics render. Keys may be added, never renamed."""
# ruff: noqa: RUF012
# msgspec copies an empty default, and ruff cannot see that a class from another module is a Struct.

from datetime import date, datetime
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from toolpin_analysis.model.activity import Day
from toolpin_analysis.model.advice import (
    Adoption,
    Config,
    CurvePoint,
    Guidance,
    OtherSearch,
    Saving,
    SharedAdvice,
    Strategies,
    TaskPins,
    Verdict,
)
from toolpin_analysis.model.changes import Change
from toolpin_analysis.model.comparison import Experiment, Success
from toolpin_analysis.model.evidence import SetAside
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.findings import Finding, Gap
from toolpin_analysis.model.savings import Savings, add_by_team, add_savings
from toolpin_analysis.model.searches import Need, ToolSearches, Wording
from toolpin_analysis.model.usage import BridgeUse, ServerUse, ToolCount, Usage
from toolpin_collector.batch import Ingest

CohortState = Literal["change", "held", "stopped", "keep", "shared", "unknown"]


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
