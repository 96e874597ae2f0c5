"""Tool lists that a provider answers with a 400. Each rule is taken from the provider's own error message."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from toolpin_collector.records import MAX_DEFERRED_TOOLS, Entry

Schema = dict[str, object]


class Declared(NamedTuple):
    entry: Entry
    schemas: list[Schema]  # its input schema, then those within it


class Rule(NamedTuple):
    code: str
    refused_by: str
    fault: str
    cure: str
    offenders: Callable[[Sequence[Declared]], Iterator[str]]


def _each(breaks: Callable[[Declared], object]) -> Callable[[Sequence[Declared]], Iterator[str]]:
    return lambda tools: (tool.entry.name for tool in tools if tool.entry.kind == "function" and breaks(tool))


def _short_name(tool: Declared) -> str:
    return tool.entry.member or tool.entry.name


def _bad_keys(tool: Declared) -> bool:
    named = tool.schemas[0].get("properties") if tool.schemas else None
    return isinstance(named, dict) and not all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in named)


def _repeated(tools: Sequence[Declared]) -> Iterator[str]:
    return (name for name, times in Counter(tool.entry.name for tool in tools).items() if times > 1)


def _past_the_most(tools: Sequence[Declared]) -> Iterator[str]:
    """A list that defers tools is meant for another API."""
    return iter([] if any(tool.entry.deferred for tool in tools) else [tool.entry.name for tool in tools[128:]])


def _deferred_if(broken: Callable[[list[Entry]], bool]) -> Callable[[Sequence[Declared]], Iterator[str]]:
    def offenders(tools: Sequence[Declared]) -> Iterator[str]:
        entries = [tool.entry for tool in tools]
        return iter([entry.name for entry in entries if entry.deferred] if broken(entries) else [])

    return offenders


_BOTH = "Anthropic and OpenAI"
RULES = (
    Rule(
        "invalid_name",
        _BOTH,
        "a name with anything but letters, digits, _ and -",
        "Rename these tools, unless your client does so before it sends them.",
        _each(lambda tool: not re.fullmatch(r"[a-zA-Z0-9_-]+", _short_name(tool))),
    ),
    Rule(
        "long_name",
        "OpenAI",
        "a name of over 64 characters (Anthropic allows 128)",
        "Shorten these names, and leave room for the prefix that a client adds.",
        _each(lambda tool: len(_short_name(tool)) > 64),
    ),
    Rule("duplicate_name", "Anthropic", "two tools with one name", "Give each tool a name of its own.", _repeated),
    Rule(
        "schema_not_object",
        _BOTH,
        'an input schema that lacks "type": "object"',
        'Add "type": "object" at the top of each input schema.',
        _each(lambda tool: tool.schemas and tool.schemas[0].get("type") not in ("object", "grammar", "text")),
    ),
    Rule(
        "schema_top_level_union",
        _BOTH,
        "oneOf, allOf or anyOf at the top of an input schema",
        "Move the choice into a property.",
        _each(lambda tool: tool.schemas and tool.schemas[0].keys() & {"oneOf", "allOf", "anyOf"}),
    ),
    Rule(
        "invalid_argument_name",
        "Anthropic",
        "an argument's name that is over 64 characters, or has anything but letters, digits, _, . and -",
        "Rename those arguments.",
        _each(_bad_keys),
    ),
    Rule(
        "array_without_items",
        "OpenAI",
        "an array with no items in an input schema",
        "Say in items what each array holds.",
        _each(lambda tool: any(each.get("type") == "array" and "items" not in each for each in tool.schemas)),
    ),
    Rule(
        "too_many_tools",
        "OpenAI's Chat Completions",
        "more than 128 tools",
        "On that API, send fewer tools or put them behind a bridge.",
        _past_the_most,
    ),
    Rule(
        "too_many_deferred",
        "Anthropic",
        f"more than {MAX_DEFERRED_TOOLS:,} deferred tools",
        "Split the list between several agents.",
        _deferred_if(lambda entries: sum(bool(entry.deferred) for entry in entries) > MAX_DEFERRED_TOOLS),
    ),
    Rule(
        "all_deferred",
        "Anthropic",
        "a list in which every tool is deferred",
        "Keep the search tool loaded.",
        _deferred_if(lambda entries: all(entry.deferred for entry in entries)),
    ),
    Rule(
        "deferred_cache_control",
        "Anthropic",
        "cache_control on a deferred tool",
        "Move cache_control to the last loaded tool.",
        _each(lambda tool: tool.entry.deferred and tool.entry.cache_marker),
    ),
    Rule(
        "deferred_without_search",
        "OpenAI",
        "deferred tools with no search tool",
        "Add the search tool to the list, or remove defer_loading.",
        _deferred_if(lambda entries: not any(entry.kind == "search" for entry in entries)),
    ),
)
