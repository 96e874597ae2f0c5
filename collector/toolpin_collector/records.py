"""What readers make of every format. No field can hold a prompt, a reply, an argument, a result or a secret.

Unknown is None, never zero. These shapes are also the body of `POST /v1/records`, so fields may only be added.
"""

from typing import Annotated, Literal

import msgspec
import xxhash
from msgspec import Meta, Struct

MAX_NAME_LENGTH = 256
MAX_ID_LENGTH = 1024
MAX_QUERY_LENGTH = 500
MAX_DEFERRED_TOOLS = 10_000
MAX_TOOLS = 12_000
MAX_LABEL_LENGTH = 128
MAX_PASSES = 1000
LAST_EPOCH_SECOND = 4_102_444_800  # the year 2100

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Label = Annotated[str, Meta(min_length=1, max_length=MAX_LABEL_LENGTH)]
Query = Annotated[str, Meta(max_length=MAX_QUERY_LENGTH)]
Names = Annotated[list[Name], Meta(max_length=MAX_TOOLS)]
Count = Annotated[int, Meta(ge=0, le=10**12)]
Seconds = Annotated[float, Meta(ge=0, le=10**7)]
Instant = Annotated[float, Meta(ge=0, le=LAST_EPOCH_SECOND)]

Host = Literal["api", "claude-code", "copilot", "codex"]
Api = Literal["messages", "responses", "chat", "converse"]
Arm = Literal["control", "treatment"]
ErrorKind = Literal[
    "all_deferred",
    "deferred_cache_control",
    "missing_reference",
    "missing_namespace",  # a call in the history has lost its namespace
    "deferred_without_search",  # tools are deferred, and the list has no search tool
    "search_unsupported",  # the model refuses the search tool or deferral
    "other",
]
PinUnit = Literal["tool", "server", "none"]
ToolKind = Literal[
    "function",  # defined by the application or an MCP server
    "builtin",  # a coding client's own
    "provider",  # run or defined by the provider, such as web search
    "search",  # the tool search tool
    "toolset",  # a server whose members the request does not list; `deferred` is their default
    "namespace",  # a group's own name and description, which stay visible when its members are deferred
]

LABELS = ("environment", "release", "task", "experiment", "arm")
NAMED_BY_DEFAULT, NAMED_BY_LOG, NAMED_BY_USER = 0, 1, 2


def content_id(content: object) -> str:
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(content, order="sorted"))


class Definition(Struct, frozen=True, omit_defaults=True):
    """What a model reads about one tool. `parameters` (the input schema) and `examples` are compact JSON."""

    id: Id
    name: Name
    description: str | None = None
    parameters: str | None = None
    examples: str | None = None

    @classmethod
    def of(cls, name: str, description: str | None, schema: object, examples: object = None) -> "Definition":
        parameters = None if schema is None else msgspec.json.encode(schema).decode()
        if examples:
            encoded = msgspec.json.encode(examples).decode()
            return cls(content_id([name, description, schema, examples]), name, description, parameters, encoded)
        return cls(content_id([name, description, schema]), name, description, parameters)


class Entry(Struct, frozen=True, omit_defaults=True):
    """One tool in a catalog. `name` is unique in the agent; `member` is its short name within `server`."""

    name: Name
    kind: ToolKind = "function"
    unit: PinUnit = "tool"
    server: Name | None = None
    member: Name | None = None
    definition: Id | None = None
    deferred: bool | None = None
    cache_marker: bool = False
    tokens: Count | None = None  # only where the provider or client counted them
    connecting: bool = False  # it stands for a server that had not yet listed its tools


class Catalog(Struct, frozen=True, omit_defaults=True):
    """A tool list in the order sent. It is `partial` when the agent has other tools that the log does not show."""

    id: Id
    entries: Annotated[list[Entry], Meta(max_length=MAX_TOOLS)]
    partial: bool = False
    total: Count | None = None  # of tools, loaded and deferred, where a client counts what it does not name
    loaded_tokens: Count | None = None  # the same client's count of the loaded definitions
    names_servers: bool = False  # though partial, it names every tool of every server

    @classmethod
    def of(cls, entries: list[Entry], partial: bool = False) -> "Catalog":
        return cls(content_id([entries, partial]), entries, partial)


class Listing(Struct, frozen=True):
    """An MCP server's own `tools/list`. It supplies definitions, matched on `Entry.member`, where a log has names."""

    server: Name
    catalog: Id


class Call(Struct, omit_defaults=True, gc=False):
    name: Name
    id: Id | None = None
    server: Name | None = None
    failed: bool | None = None
    server_side: bool = False  # the provider ran it, inside the request
    pass_index: Count | None = None  # the pass that made it, from 0, where the record has a `pass_count`
    via: Name | None = None  # the call tool of the bridge that ran it; also its `name` if the arguments showed none


class Search(Struct, omit_defaults=True, gc=False):
    """One lookup. `found` is None until its result is seen, which for a client-side search may be a later record."""

    server_side: bool
    id: Id | None = None
    found: Names | None = None
    query: Query | None = None
    seconds: Seconds | None = None  # from block times in a stream; a search-only request is timed by its latency
    beside: bool = False  # server-side, in the same pass as an earlier search, so it adds no round trip
    pass_index: Count | None = None  # as on a call
    via: Name | None = None  # the search tool of a bridge, whose results are text in the conversation


class ToolResult(Struct, omit_defaults=True, gc=False):
    """What came back for the call or search `id` of another record. With `found`, that call was a search."""

    id: Id | None = None
    name: Name | None = None
    server: Name | None = None
    failed: bool | None = None
    found: Names | None = None
    query: Query | None = None
    via: Name | None = None  # as on a search if it has `found`, and otherwise as on a call


class Pass(Struct, omit_defaults=True, gc=False):
    """One run of a model within a request, as the provider reported it."""

    kind: Name = "message"  # or advisor, compaction, or the provider's own word
    model: Name | None = None  # None for the request's own
    uncached: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    cache_write_long: Count | None = None
    output: Count | None = None


class Record(Struct, omit_defaults=True, kw_only=True, gc=False):
    """One sighting of a model request, or of something that completes requests.

    A `totals` record holds a session's true token counts and model time for one model; those of a session add up,
    and override its requests. A `context` record holds what a log tells apart from the request: results from a
    tool span or event, or the session and catalog from an enclosing span. A tool result with a name and no matching
    call counts as a call of the request before it. An `outcome` record holds the `success` of its session, of its
    trace, or of the session of the response `previous`. The latest by `start` wins.

    The token counts are the sum of every pass, whichever model ran it. Labels belong to the whole session.
    """

    id: Id  # the response id, else the request id, else a hash of content and start
    agent: Name
    source: Name  # the reader's format
    kind: Literal["request", "totals", "context", "outcome"] = "request"
    request_id: Id | None = None  # joins copies from a source that has only this id
    naming: Annotated[int, Meta(ge=0, le=2)] = NAMED_BY_DEFAULT  # of copies under two agents, the higher wins

    session: Id | None = None  # explicit
    parent_session: Id | None = None  # the one that a subagent works for, where that is not `session` itself
    session_key: Id | None = None  # derived from content, the last resort
    previous: Id | None = None  # the response that this one continues
    trace: Id | None = None
    span: Id | None = None
    parent_span: Id | None = None
    step: Count | None = None  # position in the session, where times cannot give it

    host: Host = "api"
    provider: Name | None = None  # anthropic, openai, ...
    platform: Name | None = None  # bedrock, vertex, azure
    api: Api | None = None
    model: Name | None = None

    start: Instant | None = None
    latency: Seconds | None = None
    ttft: Seconds | None = None
    status: Annotated[int, Meta(ge=0, le=999)] | None = None
    error: ErrorKind | None = None
    error_tool: Name | None = None

    uncached: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None  # all lifetimes
    cache_write_long: Count | None = None  # the part of `cache_write` with the long lifetime
    output: Count | None = None
    first_pass: Count | None = None  # prompt tokens of the first pass, where usage sums several
    cache_scope: Literal["none", "prefix", "conversation"] | None = None  # what the request asked to have cached

    catalog: Id | None = None
    inherits: bool = False  # the tools are those of `previous`
    supplied: Id | None = None  # a catalog of tools defined outside the tool list: listings, additions, search output
    loaded: Names = []  # deferred tools already in context by this request's history
    deferred_count: Count | None = None  # the client's own count of deferred tools
    definition_tokens: Count | None = None  # the client's own count of loaded definitions

    calls: list[Call] = []
    searches: list[Search] = []
    tool_results: list[ToolResult] = msgspec.field(default_factory=list, name="outcomes")  # as it is sent and stored
    gaps: Names = []  # what the source lost: attributes_dropped, defer_flag, mcp_names_hidden, calls_hidden

    passes: Annotated[list[Pass], Meta(max_length=MAX_PASSES)] = []  # where the provider reported more than one
    pass_count: Count | None = None  # `message` passes by the response's blocks, where the provider ran a call
    tier: Name | None = None  # fast, priority, flex, batch, ...; None for the standard price
    region: Name | None = None  # where the request was made to stay, such as us; None for anywhere
    web_searches: Count | None = None  # this and the next are calls for which the provider charges a fee
    file_searches: Count | None = None
    forced: Names = []  # the tools and servers that `tool_choice` names
    warms_cache: bool = False  # it asks for no reply
    framework: Name | None = None
    client_version: Name | None = None
    place: Name | None = None  # where a coding client ran, as `places.Place` writes it, unless the user named the agent

    environment: Label | None = None
    release: Label | None = None
    task: Label | None = None
    experiment: Label | None = None
    arm: Arm | None = None
    success: bool | None = None
