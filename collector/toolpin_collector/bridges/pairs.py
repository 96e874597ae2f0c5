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

_NOUN = "(tool|function|action|operation|endpoint|capabilit(y|ie))"
_RUN = "(call|run|exec|execute|invoke|use|dispatch|proxy)"
_FIND = "(search|find|discover|look ?up|retrieve|list)"
# These are matched against the words of a name or a description, in lower case and with one space between them.
_NAMES_A_TOOL = re.compile(rf"(?!endpoint$)(mcp )?{_NOUN}( name| id| slug)?")  # a bare endpoint is an address
_ARGUMENTS = re.compile(rf"({_NOUN} |query )?(arg(ument)?s|param(eter)?s|inputs?|kwargs|payload)( json)?")
_QUERY = re.compile(
    r"(search |tool |user )?(q|quer(y|ies)|pattern|keywords?|description|prompt|intent|need|task|goal|terms?)"
)
_CALL_NAME = re.compile(rf"\b({_RUN} (mcp |api )?{_NOUN}|{_NOUN} {_RUN})$")
_SEARCH_NAME = re.compile(rf"\b({_FIND} (\w+ )?{_NOUN}s?|{_NOUN}s? {_FIND})$")
_PLAIN_SEARCH_NAME = re.compile(rf"\b({_FIND} tools?|tools? search)$")
_DESCRIBE_NAME = re.compile(r"\b((describe|inspect) tools?|(tools?|endpoint) (describe|schemas?|details|info))$")
_SAYS_RUN = re.compile(rf"\b(call|run|execute|invoke|dispatch)(e?s)? ((?!this )\w+ ){{0,4}}{_NOUN}\b")
_SAYS_FIND = re.compile(rf"\b(search|find|discover|look|retrieve)(e?s)? ((?!this )\w+ ){{0,6}}(tool|{_NOUN}s)\b")
_RUN_NAME = re.compile(rf"\b{_RUN}$")
_FIND_NAME = re.compile(rf"\b{_FIND}\b")
_TOOLS = re.compile(r"\btools\b")
_MOST_ARGUMENTS = 8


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
    several, declared = _one_call(call)
    if not any(_is_free(key, schema) for key, schema in declared.items()):
        return None
    said = _CALL_NAME.search(_words(call.name)) or _SAYS_RUN.search(_words(call.description))
    runs_tools = bool(said and "tool" in said[0])
    if (key := _naming_key(declared, runs_tools)) is None:
        return None
    names_tool = "tool" in _words(key)
    if not (names_tool or (said and not _has(declared[key], "enum"))):
        return None
    others = sorted((tool for tool in tools if tool is not call), key=lambda tool: -_shared(tool.name, call.name))
    searches = [tool for tool in others if _searches(tool, call, names_tool or runs_tools)]
    search = max(searches, key=lambda tool: _likeness(tool, call), default=None)
    if search is None:
        is_plain = names_tool and (said or _RUN_NAME.search(_words(call.name)))
        return Bridge(None, call.name, tool=several or key) if is_plain else None
    describe = next((tool.name for tool in others if _DESCRIBE_NAME.search(_words(tool.name))), None)
    query = next((key for key in search.arguments if _QUERY.fullmatch(_words(key))), None)
    return Bridge(search.name, call.name, describe, several or key, query=query)


def _one_call(call: Shape) -> tuple[str | None, Mapping[str, Any]]:
    """The argument that holds several calls, if one does, and the fields of one call."""
    if len(call.arguments) > _MOST_ARGUMENTS:
        return None, {}
    for key in ("calls", "tools"):
        if _has(call.arguments.get(key), "items"):
            return key, Shape(key, None, call.arguments[key]["items"]).arguments
    return None, call.arguments


def _naming_key(declared: Mapping[str, Any], runs_tools: bool) -> str | None:
    """If it says that it runs tools and takes one thing beside their arguments, that thing is the name."""
    keys = [key for key, schema in declared.items() if not _is_free(key, schema)]
    named = [key for key in keys if _NAMES_A_TOOL.fullmatch(_words(key))]
    named += [key for key in keys if _words(key) == "name"]
    return next(iter(named), keys[0] if runs_tools and len(keys) == 1 else None)


def _searches(tool: Shape, call: Shape, for_tools: bool) -> bool:
    """Ordinary tools list functions and actions too, so a search for anything but tools must take a query."""
    name, description = _words(tool.name), _words(tool.description)
    if len(tool.arguments) > _MOST_ARGUMENTS or _DESCRIBE_NAME.search(name):
        return False
    if not _takes_query(tool):
        return bool(_SEARCH_NAME.search(name)) and "tool" in name
    if _SEARCH_NAME.search(name) or _SAYS_FIND.search(description):
        return True
    finds_tools = _TOOLS.search(name) or (_FIND_NAME.search(name) and _TOOLS.search(description))
    return for_tools and bool(finds_tools or _mentions(call, tool))


def _likeness(search: Shape, call: Shape) -> tuple[int, bool, bool, bool]:
    is_named_so = bool(_SEARCH_NAME.search(_words(search.name)))
    return _shared(search.name, call.name), _takes_query(search), is_named_so, _mentions(call, search)


def _mentions(call: Shape, other: Shape) -> bool:
    return f" {_words(other.name)} " in f" {_words(call.description)} "


def _takes_query(tool: Shape) -> bool:
    return any(_QUERY.fullmatch(_words(key)) for key in tool.arguments)


@lru_cache(maxsize=4096)
def _holds_arguments(key: str) -> bool:
    return bool(_ARGUMENTS.fullmatch(_words(key)))


def _is_free(key: str, schema: Any) -> bool:
    """The real tool's arguments pass through by name, so the call tool cannot list them."""
    if not _holds_arguments(key) or _has(schema, "properties") or _has(schema, "enum"):
        return False
    return not (_has(schema, "type") and schema["type"] == "array")


def _has(schema: Any, keyword: str) -> bool:
    return isinstance(schema, dict) and bool(schema.get(keyword))


def _shared(name: str, other: str) -> int:
    """How many first words two names share. Tools of one server share its name."""
    pairs = zip(_words(name).split(), _words(other).split(), strict=False)
    return next((count for count, (own, theirs) in enumerate(pairs) if own != theirs), 0)


@lru_cache(maxsize=4096)
def _words(text: str | None) -> str:
    spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", (text or "")[:400])
    return " ".join(re.findall(r"[a-z0-9]+", spaced.lower()))
