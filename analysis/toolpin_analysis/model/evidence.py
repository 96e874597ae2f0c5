"""One agent's linked traffic, as NumPy columns. Unknown numbers are NaN; unknown indexes are -1."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolpin_analysis.model.figure import Basis
from toolpin_analysis.platforms import Profile, profile_of
from toolpin_collector.bridges.pairs import Bridge
from toolpin_collector.records import Definition, PinUnit, ToolKind

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Texts = NDArray[np.object_]
Strategy = Literal["search", "load_all", "unknown"]

IDLE_SECONDS = 1800  # a session this quiet has ended: the usual timeout in web analytics


class Route(NamedTuple):
    """Where a request came from and went to."""

    host: str  # a records.Host
    provider: str | None
    platform: str | None
    api: str | None
    model: str | None

    @property
    def profile(self) -> Profile:
        return profile_of(self.host, self.provider, self.api, self.model, self.platform)


@dataclass(frozen=True)
class SetAside:
    """Records of which something was left out of the advice."""

    code: str
    records: int
    text: str


class Tool(NamedTuple):
    name: str
    kind: ToolKind
    unit: PinUnit
    server: str | None
    member: str | None
    definition: Definition | None  # the latest seen
    counted_tokens: int | None
    offered: bool  # in some catalog, as opposed to only called or found
    bridged: bool = False  # it is known to stand behind a bridge, unless it is pinned
    forced: bool = False  # some request's `tool_choice` names it or its server, so it must stay loaded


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
    names_servers: bool = False  # though partial, it names every tool of every server
    total: int | None = None  # the client's own count of tools, named or not
    emulated: bool = False  # deferred tools are left out until found, so only those found are known
    bridge: Bridge | None = None  # it stands before the `bridged` tools that are deferred here
    bridge_listed: bool = False  # a listing names all of those, and not only the ones that the traffic shows
    router_defers: bool = False  # a router defers tools by its own choice, whatever their flags say
    connecting: tuple[str, ...] = ()  # servers that had not yet listed their tools


@dataclass(frozen=True)
class Sessions:
    """In the order they began. A label is None where the sender gave none."""

    key: Ints  # the hash of its name, or else of its first request's id
    known: Flags  # false for a request that could be tied to no conversation
    model: Ints  # the one that did most of the work, into Evidence.models
    setup: Ints  # that of the last request that had tools and succeeded, if one did
    began: Floats
    last: Floats  # when the last request ended
    environment: Texts
    release: Texts
    task: Texts
    experiment: Texts
    arm: Texts
    in_both_arms: Flags
    draw: Floats  # the hash from which an exporter chooses the arm; NaN where the session has no name
    works_for: Ints  # for a subagent, the hash of its parent's session or trace
    success: Floats  # the latest outcome: 1, 0 or NaN
    concluded: Flags  # it has an outcome, and no request began after that

    def __len__(self) -> int:
        return len(self.known)

    def ended(self, now: float) -> Flags:
        ended: Flags = self.concluded | (now - self.last >= IDLE_SECONDS)
        return ended


@dataclass(frozen=True)
class Requests:
    """Sorted by session, then by position in it. Token counts are the sum over a request's passes."""

    session: Ints
    time: Floats  # the start, else the time of import
    dated: Flags
    latency: Floats
    ttft: Floats
    error: Texts  # a records.ErrorKind or None
    error_tool: Texts
    model: Ints  # into Evidence.models
    route: Ints  # into Evidence.routes
    tier: Texts  # of price; None for the standard one
    region: Texts  # where it was made to stay, which may cost more; None for anywhere
    web_searches: Floats  # this and the next have a fee each
    file_searches: Floats
    setup: Ints  # into Evidence.setups
    pass_count: Ints  # `message` passes: as reported, else as the response's blocks show
    uncached: Floats
    cache_read: Floats
    cache_write: Floats
    cache_write_long: Floats
    output: Floats
    first_pass: Floats
    cache_scope: Texts
    definition_tokens: Floats

    @cached_property
    def served(self) -> Flags:
        return ~self.error.astype(np.bool_)

    @property
    def prompt(self) -> Floats:
        """Prompt tokens billed, summed over server-side passes."""
        return self.uncached + np.nan_to_num(self.cache_read) + np.nan_to_num(self.cache_write)

    @property
    def opens_session(self) -> Flags:
        opens: Flags = np.diff(self.session, prepend=-1) != 0
        return opens


@dataclass(frozen=True)
class Passes:
    """The passes that providers reported one by one, sorted by request and then as they ran."""

    request: Ints
    kind: Texts  # message, advisor, compaction, or the provider's own word
    model: Ints  # into Evidence.models
    uncached: Floats
    cache_read: Floats
    cache_write: Floats
    cache_write_long: Floats
    output: Floats


@dataclass(frozen=True)
class Calls:
    """Sorted by request. Searches are not calls."""

    request: Ints
    tool: Ints
    failed: Floats  # 1, 0 or NaN
    server_side: Flags  # the provider ran it, inside the request
    pass_index: Ints  # the `message` pass that made it, from 0


@dataclass(frozen=True)
class Searches:
    """Sorted by request."""

    request: Ints
    server_side: Flags
    pass_index: Ints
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
    needed: Flags  # new and called later in the session, or all that a repeated search was for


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
    host: str  # a records.Host; like the next six, that of most recent requests on their session's model
    provider: str | None
    platform: str | None
    api: str | None
    model: str | None
    framework: str | None
    client_version: str | None
    sources: tuple[str, ...]
    gaps: frozenset[str]
    models: tuple[str, ...]
    routes: tuple[Route, ...]
    tools: tuple[Tool, ...]  # sorted by name
    definitions: Mapping[str, Definition]  # by id: every version that a setup names
    setups: tuple[Setup, ...]
    sessions: Sessions
    requests: Requests
    passes: Passes
    calls: Calls
    searches: Searches
    found: Found
    preloaded: tuple[Ints, Ints]  # (request, tool): deferred tools that came into context with no search in the log
    totals: Totals
    set_aside: tuple[SetAside, ...]  # of the agent as a whole
    # The tools of every server's own list, whether or not the agent is offered them.
    listed_tools: Callable[[], list[Tool]] = field(repr=False)
    # The chosen sessions, at least one, in the same order and as if they were all the traffic. Indexes start afresh.
    select: Callable[[Flags], "Evidence"] = field(repr=False)
    # Each subagent's runs for these sessions, with the session of each run. They are linked only when asked for.
    subagents: Callable[[], list[tuple["Evidence", Ints]]] = field(repr=False)

    @property
    def profile(self) -> Profile:
        """The profile of most of the recent requests."""
        return profile_of(self.host, self.provider, self.api, self.model, self.platform)

    @property
    def counts_basis(self) -> Basis:
        """Token counts that do not add up to the total that their source states are no measurement."""
        return "estimated" if "counts_disagree" in self.gaps else "measured"

    @cached_property
    def bridge_searches(self) -> Flags:
        """By search: a bridge answered it, with text. A coding client may have a search of its own as well."""
        behind = np.array([each.bridge is not None for each in self.setups] + [False])[self.requests.setup]
        listed = np.array([not tool.bridged for tool in self.tools], np.bool_)[self.found.tool]
        count = len(self.searches.request)
        bridged: Flags = behind[self.searches.request] & (np.bincount(self.found.search, listed, count) == 0)
        return bridged

    @property
    def beside_the_work(self) -> Flags:
        """By request: it has no tools though its session has, as when a small model routes or writes a title."""
        has_tools = np.array([len(each.tools) > 0 or each.partial for each in self.setups] + [False])
        own, session = has_tools[self.requests.setup], self.requests.session
        beside: Flags = ~own & (np.bincount(session, own) > 0)[session]
        return beside

    @cached_property
    def first_calls(self) -> Flags:
        """By call: its session had not called that tool before."""
        first = np.zeros(len(self.calls.tool), np.bool_)
        first[self._call_index[1][:-1]] = True
        return first

    def first_call_of(self, session: Ints, tool: Ints) -> Ints:
        """For each pair: the session's first call of the tool, or -1."""
        (pairs, call), wanted = self._call_index, session << 32 | tool
        at = np.searchsorted(pairs, wanted)
        return np.where(pairs[at] == wanted, call[at], -1)

    @cached_property
    def _call_index(self) -> tuple[Ints, Ints]:
        """The sorted pairs of session and tool, each with its first call. The last one stands above any real pair."""
        pairs, call = np.unique(self.requests.session[self.calls.request] << 32 | self.calls.tool, return_index=True)
        return np.append(pairs, np.iinfo(np.int64).max), np.append(call, -1)

    def by_profile(self, fact: Callable[[Profile], object]) -> NDArray[Any]:
        """By request: a fact of its own profile."""
        return np.array([fact(route.profile) for route in self.routes])[self.requests.route]
