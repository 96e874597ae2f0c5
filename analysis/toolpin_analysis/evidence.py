"""One agent's linked traffic, as NumPy columns. Unknown numbers are NaN; unknown indexes are -1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from toolpin_collector.records import Definition, PinUnit, ToolKind

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Texts = NDArray[np.object_]
Strategy = Literal["search", "load_all", "unknown"]


@dataclass(frozen=True)
class Tool:
    name: str
    kind: ToolKind
    unit: PinUnit
    server: str | None
    member: str | None
    definition: Definition | None  # the latest seen
    counted_tokens: int | None
    offered: bool  # in some catalog, as opposed to only called or found


@dataclass(frozen=True)
class Setup:
    """One tool list as sent, completed with what the traffic shows. The arrays align with `tools`."""

    tools: Ints  # indexes into Evidence.tools, in the order sent
    deferred: Floats  # 1 or 0; a share where only the number of deferred tools is known
    definitions: tuple[str | None, ...]  # ids, which tell an edit from a reorder
    cache_marked: Flags
    has_search_tool: bool
    strategy: Strategy  # "search" when some tool is deferred
    partial: bool


@dataclass(frozen=True)
class Requests:
    """Sorted by session, then by position in it. Sessions are numbered from 0 in the order they began."""

    session: Ints
    time: Floats  # the start, else the time of import
    dated: Flags
    latency: Floats
    ttft: Floats
    error: Texts  # a records.ErrorKind or None
    error_tool: Texts
    model: Ints  # into Evidence.models
    setup: Ints  # into Evidence.setups
    uncached: Floats
    cache_read: Floats
    cache_write: Floats
    cache_write_long: Floats
    output: Floats
    first_pass: Floats
    cache_scope: Texts
    definition_tokens: Floats

    @property
    def prompt(self) -> Floats:
        """Prompt tokens billed, summed over server-side passes."""
        return self.uncached + np.nan_to_num(self.cache_read) + np.nan_to_num(self.cache_write)

    @property
    def opens_session(self) -> Flags:
        opens: Flags = np.diff(self.session, prepend=-1) != 0
        return opens


@dataclass(frozen=True)
class Calls:
    """Sorted by request. Searches are not calls."""

    request: Ints
    tool: Ints
    failed: Floats  # 1, 0 or NaN


@dataclass(frozen=True)
class Searches:
    """Sorted by request."""

    request: Ints
    server_side: Flags
    round_trip: Flags  # false for a search beside a call or an earlier search, which adds no wait
    seconds: Floats  # measured, for a round trip
    query: Texts
    answered: Flags  # its result is in the log; otherwise it is neither empty nor fruitless
    empty: Flags
    fruitless: Flags


@dataclass(frozen=True)
class Found:
    """What searches returned, sorted by search."""

    search: Ints
    tool: Ints
    new: Flags  # not in context before
    needed: Flags  # new, and called later in the session


@dataclass(frozen=True)
class Totals:
    """True counts for a session and model, from logs whose requests lack them."""

    session: Ints
    model: Ints
    uncached: Floats
    cache_read: Floats
    cache_write: Floats
    output: Floats
    seconds: Floats
    until: Floats  # they cover no request that started later


@dataclass(frozen=True)
class Evidence:
    agent: str
    host: str  # a records.Host; like the next four, that of most recent requests
    provider: str | None
    platform: str | None
    api: str | None
    model: str | None
    sources: tuple[str, ...]
    gaps: frozenset[str]
    models: tuple[str, ...]
    tools: tuple[Tool, ...]  # sorted by name
    setups: tuple[Setup, ...]
    sessions: int
    session_known: Flags  # by session: false for a request that could be tied to no conversation
    requests: Requests
    calls: Calls
    searches: Searches
    found: Found
    preloaded: tuple[Ints, Ints]  # (request, tool): deferred tools that came into context with no search in the log
    totals: Totals
