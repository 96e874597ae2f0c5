"""Which of an agent's tools are a bridge: by a user's description, by a known pair of names, or by their shape."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Bridge:
    """`search`, `call` and `describe` name tools. `tool`, `server` and `query` name arguments, if they are unusual."""

    search: str | None
    call: str
    describe: str | None = None  # a second lookup, which gives whole definitions
    tool: str | None = None
    server: str | None = None
    query: str | None = None
    product: str | None = None

    @property
    def lookups(self) -> list[str]:
        return [name for name in (self.search, self.describe) if name]

    def under(self, prefix: str) -> "Bridge":
        """A client may put the name of the MCP server before each tool's own."""
        search, describe = (name and prefix + name for name in (self.search, self.describe))
        return replace(self, search=search, call=prefix + self.call, describe=describe)


# The first row that fits holds.
KNOWN = (
    Bridge("search_tools", "call_tool", tool="name", product="fastmcp"),
    Bridge("search_tools", "call_tool", "get_tool_schema", tool="tool_id", product="litellm"),
    Bridge("mcp_tool_search", "mcp_tool_call", tool="tool_name", product="litellm"),
    Bridge("find_tool", "call_tool", tool="tool_name", product="toolhive"),
    Bridge("mcp-find", "mcp-exec", "find-tools", tool="name", product="docker"),
    Bridge("mcp-find", "mcp-exec", tool="name", product="docker"),
    Bridge("tool_search", "tool_call", "tool_describe", tool="calls", product="hermes"),
    Bridge("tool_search", "tool_call", "tool_describe", tool="name", product="hermes"),
    Bridge("tool_search", "tool_call", tool="name", product="qwen-code"),
)

_NOUN = "(tool|function|action|operation|capabilit(y|ie))"
_RUN = "(call|run|exec|execute|invoke|use|dispatch|proxy)"
_FIND = "(search|find|discover|look ?up|retrieve|list)"
# These are matched against the words of a name or a description, in lower case and with one space between them.
_NAMES_A_TOOL = re.compile(rf"(mcp )?{_NOUN}( name| id| slug)?")
_ARGUMENTS = re.compile(rf"({_NOUN} )?(arg(ument)?s|param(eter)?s|inputs?|kwargs|payload)( json)?")
_QUERY = re.compile(
    r"(search |tool )?(q|quer(y|ies)|pattern|keywords?|description|prompt|intent|need|task|goal|terms?)"
)
_CALL_NAME = re.compile(rf"\b({_RUN} (mcp )?{_NOUN}|{_NOUN} {_RUN})$")
_SEARCH_NAME = re.compile(rf"\b({_FIND} (\w+ )?{_NOUN}s?|{_NOUN}s? {_FIND})$")
_PLAIN_SEARCH_NAME = re.compile(rf"\b({_FIND} tools?|tools? search)$")
_DESCRIBE_NAME = re.compile(r"\b((describe|inspect) tools?|tools? (describe|schemas?|details|info))$")
_SAYS_RUN = re.compile(rf"\b(call|run|execute|invoke|dispatch)(e?s)? ((?!this )\w+ ){{0,4}}{_NOUN}\b")
_SAYS_FIND = re.compile(rf"\b(search|find|discover|look|retrieve)(e?s)? ((?!this )\w+ ){{0,6}}(tool|{_NOUN}s)\b")
_MOST_ARGUMENTS = 5


class Shape(NamedTuple):
    """One tool of a list. `schema` is None where the log has only its name."""

    name: str
    description: str | None
    schema: Any

    @property
    def arguments(self) -> Mapping[str, Any]:
        declared = self.schema.get("properties") if isinstance(self.schema, dict) else None
        return declared if isinstance(declared, dict) else {}


def find_bridges(tools: Iterable[Shape], described: Iterable[Bridge] = ()) -> list[Bridge]:
    """The bridges in one tool list. One has no `search` if only its call tool is plain to see."""
    by_name = {tool.name: tool for tool in tools}
    found: dict[str, Bridge] = {}
    for bridge in _listed((*described, *KNOWN), by_name):
        found.setdefault(bridge.call, bridge)
    for tool in by_name.values():
        if tool.name not in found and (shaped := _by_shape(tool, by_name.values())):
            found[tool.name] = shaped
    return list(found.values())


@lru_cache(maxsize=4096)
def bridge_by_name(name: str, described: tuple[Bridge, ...] = ()) -> Bridge | None:
    """The bridge that a tool seems to be half of, where no list shows the other half, which stays empty."""
    for row in described:
        for own in (row.call, *row.lookups):
            if (prefix := prefix_of(name, own)) is not None:
                return row.under(prefix)
    words = f" {_words(name)}"
    if any(words.endswith(f" {_words(row.call)}") for row in KNOWN) or ("tool" in words and _CALL_NAME.search(words)):
        return Bridge(None, name)
    known = any(words.endswith(f" {_words(own)}") for row in KNOWN for own in row.lookups)
    return Bridge(name, "") if known or _PLAIN_SEARCH_NAME.search(words) else None


def prefix_of(name: str, own: str) -> str | None:
    """What a client put before a tool's `own` name, or None if this is another tool."""
    prefix = name[: len(name) - len(own)]
    return prefix if name.endswith(own) and not prefix[-1:].isalnum() else None


def _listed(rows: tuple[Bridge, ...], tools: Mapping[str, Shape]) -> Iterator[Bridge]:
    calls = tuple(row.call for row in rows)
    candidates = [tool for name, tool in tools.items() if name.endswith(calls)]
    for row in rows:
        for tool in candidates:
            if (prefix := prefix_of(tool.name, row.call)) is None:
                continue
            bridge = row.under(prefix)
            takes_tool = row.tool is None or not tool.arguments or row.tool in tool.arguments
            if takes_tool and all(lookup in tools for lookup in bridge.lookups):
                yield bridge


def _by_shape(call: Shape, tools: Iterable[Shape]) -> Bridge | None:
    """A wrong guess would keep an ordinary argument as a tool's name, so the words must agree with the shape."""
    declared = call.arguments
    passed_on = filter(_holds_arguments, declared) if 2 <= len(declared) <= _MOST_ARGUMENTS else ()
    if not any(_is_free(declared[key]) for key in passed_on):
        return None
    keys = {_words(key): key for key in declared}
    named = next((words for words in keys if _NAMES_A_TOOL.fullmatch(words)), "")
    says_so = bool(_CALL_NAME.search(_words(call.name)) or _SAYS_RUN.search(_words(call.description)))
    if not ("tool" in named or (says_so and (named or "name" in keys))):
        return None
    others = sorted((tool for tool in tools if tool is not call), key=lambda tool: -_shared(tool.name, call.name))
    searches = [tool for tool in others if _searches(tool)]
    search = max(searches, key=lambda tool: (_shared(tool.name, call.name), _takes_query(tool)), default=None)
    if search is None:
        return Bridge(None, call.name, tool=keys[named]) if says_so and "tool" in named else None
    describe = next((tool.name for tool in others if _DESCRIBE_NAME.search(_words(tool.name))), None)
    query = next((key for key in search.arguments if _QUERY.fullmatch(_words(key))), None)
    return Bridge(search.name, call.name, describe, keys[named or "name"], query=query)


def _searches(tool: Shape) -> bool:
    if len(tool.arguments) > _MOST_ARGUMENTS or _DESCRIBE_NAME.search(_words(tool.name)):
        return False
    if _SEARCH_NAME.search(_words(tool.name)):
        return True
    return _takes_query(tool) and bool(_SAYS_FIND.search(_words(tool.description)))


def _takes_query(tool: Shape) -> bool:
    return any(_QUERY.fullmatch(_words(key)) for key in tool.arguments)


@lru_cache(maxsize=4096)
def _holds_arguments(key: str) -> bool:
    return bool(_ARGUMENTS.fullmatch(_words(key)))


def _is_free(schema: Any) -> bool:
    """The real tool's arguments pass through, so the call tool cannot list them."""
    return not (isinstance(schema, dict) and (schema.get("properties") or schema.get("enum")))


def _shared(name: str, other: str) -> int:
    """How many first words two names share. Tools of one server share its name."""
    pairs = zip(_words(name).split(), _words(other).split(), strict=False)
    return next((count for count, (own, theirs) in enumerate(pairs) if own != theirs), 0)


@lru_cache(maxsize=4096)
def _words(text: str | None) -> str:
    spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", (text or "")[:400])
    return " ".join(re.findall(r"[a-z0-9]+", spaced.lower()))
