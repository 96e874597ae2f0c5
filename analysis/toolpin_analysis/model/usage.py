"""What the traffic of an agent or a cohort used: its tokens, tools, servers and searches."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from toolpin_analysis.model.activity import Activity
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.savings import Savings
from toolpin_collector.records import PinUnit, ToolKind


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
    """The tools of the setup now in use, including search tools and built-in tools."""

    loaded: int | None
    deferred: int | None


class SearchUse(Struct, frozen=True):
    count: int
    empty: int
    fruitless: int
    seconds: Figure | None  # the median for one search
    seconds_p90: Figure | None
    timed: int
    tools: list[str] = []  # the search tools of the setup now in use


class BridgeUse(Struct, frozen=True):
    """The search tool and the call tool that stand before the real tools."""

    product: str | None  # the known one that has these names
    search: str | None
    call: str
    listed: bool  # a tool list names every tool behind it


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
