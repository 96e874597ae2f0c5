"""The names of tools in a bridge's arguments and results. Nothing else in them is ever returned, but for a query."""

import ast
import json
import re
from typing import Any

_TOOL_KEYS = ("tool_name", "toolName", "tool_slug", "tool", "name")
_SERVER_KEYS = ("server_name", "serverName", "server", "server_id", "mcp_server")
_QUERY_KEYS = ("query", "pattern", "queries", "keywords", "goal", "prompt", "tool_description", "tool_keywords")
_SCHEMA_KEYS = ("inputSchema", "input_schema", "inputschema", "parameters", "parametersJsonSchema", "schema")
_LIST_KEYS = ("tools", "matches", "matched_tools", "functions", "hits")
_WRAPPER_KEYS = ("structuredContent", "result", "results", "data", "items", "content", "text", "json", "function")
_OTHER_LIST_KEYS = ("tool_names", "candidates", "actions", "operations", "endpoints", "capabilities")
_TOOL = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:/-]{0,127}")
_SERVER = re.compile(r"[A-Za-z0-9_@][A-Za-z0-9_.@/ -]{0,99}")
_OPAQUE_ID = re.compile(r"[0-9a-fA-F-]{16,}")
# An application that passes `str(result)` to the model sends the text inside the repr of an MCP result.
_REPR_TEXT = re.compile(r"""TextContent\(type='text', text=(?:'((?:[^'\\]|\\.)*)|"((?:[^"\\]|\\.)*))""")
_TAGGED = re.compile(r"<function>(\{.*)</function>")
_FIELD = re.compile(r"""^( *(?:- )?)(\w+):(?: +["']?([^\n"']*)["']?)? *$""", re.MULTILINE)
_HEADING = re.compile(r"^(#{2,4}) `?([^\s`]+)`?$", re.MULTILINE)
_PLAIN_WORD = re.compile(r"[A-Z][a-z]+:?")
_BULLET = re.compile(r"^(?:[-*]|\d+\.) [*`]*([a-z][a-z0-9-]*(?:_+[a-z0-9-]+)+)[*`]*(?::| -| \u2014|\()", re.MULTILINE)
_EMBEDDED = re.compile(r"^[\[{]", re.MULTILINE)
_NOTHING = re.compile(r"no (\w+ ){0,2}(tools?|matches|results)\b|(matched_)?tools: \[\]$", re.IGNORECASE | re.MULTILINE)
_MOST_NAMES, _MOST_DEPTH, _LONGEST_QUERY = 200, 8, 500


def called_tools(arguments: Any, tool_key: str | None = None, server_key: str | None = None) -> list[str]:
    """The tools that one call of a call tool runs, each as `server/tool` or `tool`. Empty if it does not show them."""
    fields = _decoded(arguments)
    if not isinstance(fields, dict):
        return []
    several = fields.get(tool_key or "calls")
    calls, keys = (several, _TOOL_KEYS) if isinstance(several, list) else ([fields], (tool_key,) if tool_key else ())
    servers = (server_key,) if server_key else _SERVER_KEYS
    names = (_name_in(call, keys or _TOOL_KEYS, servers) for call in calls if isinstance(call, dict))
    return [name for name in names if name][:_MOST_NAMES]


def query_of(arguments: Any, query_key: str | None = None) -> str | None:
    fields = _decoded(arguments)
    if not isinstance(fields, dict):
        return None
    values = [fields.get(key) for key in ((query_key,) if query_key else _QUERY_KEYS)]
    parts = [part for value in values for part in (value if isinstance(value, list) else [value])]
    return " ".join(part for part in parts if isinstance(part, str))[:_LONGEST_QUERY] or None


def found_tools(result: Any, sure: bool = True, tool_key: str | None = None) -> list[str] | None:
    """The tools that a search returned, or None if its result is in no known form.

    Unless it is `sure` that a search returned this, a name counts only if a schema stands beside it.
    """
    own = (tool_key,) if tool_key and tool_key not in ("calls", "tool_id") else ()
    names = _Finder(sure, (*own, *_TOOL_KEYS)).in_value(result, sure, _MOST_DEPTH)
    return None if names is None else list(dict.fromkeys(names))[:_MOST_NAMES]


class _Finder:
    """It follows only the keys that hold lists of tools, and never looks inside a definition."""

    def __init__(self, sure: bool, keys: tuple[str, ...]) -> None:
        self._sure, self._keys = sure, keys

    def in_value(self, value: Any, lists_names: bool, depth: int) -> list[str] | None:
        if not depth:
            return None
        if isinstance(value, str):
            return self._in_text(value.strip(), depth - 1)
        if isinstance(value, dict):
            return self._in_object(value, lists_names, depth - 1)
        if not isinstance(value, list):
            return None
        if lists_names and all(isinstance(item, str) and _TOOL.fullmatch(item) for item in value):
            return value
        return _joined([self.in_value(item, lists_names, depth - 1) for item in value]) if value else []

    def _in_object(self, fields: dict[str, Any], lists_names: bool, depth: int) -> list[str] | None:
        holds_list = any(key in fields for key in _LIST_KEYS)
        if not holds_list and (name := _name_in(fields, self._keys, _SERVER_KEYS)):
            defined = any(key in fields for key in _SCHEMA_KEYS)
            return [name] if defined or lists_names or (self._sure and "description" in fields) else None
        for key in (*_LIST_KEYS, *_WRAPPER_KEYS):
            value, is_list = fields.get(key), self._sure and key in (*_LIST_KEYS, "result", "results")
            if key == "tools" and isinstance(value, dict):
                value = [{**each, "name": name} for name, each in value.items() if isinstance(each, dict)]
            if (names := self.in_value(value, is_list, depth)) is not None:
                return names
        return self._under_other_keys(fields, depth) if self._sure else None

    def _under_other_keys(self, fields: dict[str, Any], depth: int) -> list[str] | None:
        """Under a key that is not known to hold tools, only a schema shows that something is one."""
        for key in _OTHER_LIST_KEYS:
            if isinstance(fields.get(key), list):
                return self.in_value(fields[key], True, depth)
        values = [{"name": key, **value} if isinstance(value, dict) else value for key, value in fields.items()]
        return _Finder(False, self._keys).in_value(values, False, depth) or None

    def _in_text(self, text: str, depth: int) -> list[str] | None:
        if isinstance(value := _decoded(text), dict | list):
            return self.in_value(value, self._sure, depth)
        if inner := _REPR_TEXT.findall(text):
            return self.in_value([_unescaped(single or double) for single, double in inner], False, depth)
        if tagged := _TAGGED.findall(text):
            return self.in_value(tagged, False, depth)
        if not self._sure:
            return None
        if names := _headings(text) or self._in_yaml(text) or self.in_value(_embedded(text), False, depth):
            return names
        if not text or _NOTHING.search(text[:200]):
            return []
        return [name for name in _BULLET.findall(text) if _TOOL.fullmatch(name)] or None

    def _in_yaml(self, text: str) -> list[str]:
        """The items of the first list. Their own fields line up with the first, and what those hold lies deeper."""
        items: list[dict[str, str]] = []
        column = None
        for lead, key, value in _FIELD.findall(text):
            if lead.endswith("- ") and column in (None, len(lead)):
                column = len(lead)
                items.append({})
            if len(lead) == column:
                items[-1][key] = value
            elif column and len(lead) < column:
                break
        return [name for item in items if (name := _name_in(item, self._keys, _SERVER_KEYS))]


def _name_in(fields: dict[str, Any], keys: tuple[str, ...], server_keys: tuple[str, ...]) -> str | None:
    tool, server = (next((fields[key] for key in own if key in fields), None) for own in (keys, server_keys))
    if not (isinstance(tool, str) and _TOOL.fullmatch(tool)) or _OPAQUE_ID.fullmatch(tool):
        return None
    return f"{server}/{tool}" if isinstance(server, str) and _SERVER.fullmatch(server) else tool


def _headings(text: str) -> list[str]:
    """Those of one level. One such as "Parameters" names no tool, unless the text begins as a list of tools does."""
    every = [(level, name) for level, name in _HEADING.findall(text) if _TOOL.fullmatch(name)]
    named = every if text.startswith("### ") else [each for each in every if not _PLAIN_WORD.fullmatch(each[1])]
    return [name for level, name in named if level == named[0][0]]


def _embedded(text: str) -> list[Any]:
    """JSON after a line of words or in a code fence, or else one JSON value on each line."""
    start = _EMBEDDED.search(text)
    whole = start and _decoded(text[start.start() : max(text.rfind("]"), text.rfind("}")) + 1])
    values = [whole] if whole else map(_decoded, text.split("\n"))
    return [value for value in values if isinstance(value, dict | list)]


def _joined(parts: list[list[str] | None]) -> list[str] | None:
    read = [names for names in parts if names is not None]
    return [name for names in read for name in names] if read else None


def _decoded(value: Any) -> Any:
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
        return value
    try:
        # Python's `str` of a list or a dict has single quotes.
        return ast.literal_eval(value) if value.startswith(("{'", "[{'", "['")) else json.loads(value)
    except (ValueError, RecursionError, SyntaxError, TypeError, MemoryError):
        return None


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], text)
