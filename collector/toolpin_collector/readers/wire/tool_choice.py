"""The tools that a request's `tool_choice` names, in any provider's shape."""

from collections.abc import Iterator

from toolpin_collector.readers.wire.openai import referred_name

# Chat Completions and Converse wrap a name, or a list of choices, under one of these.
_WRAPPERS = ("function", "custom", "tool", "allowed_tools", "tools")


def forced_tools(*choices: object) -> list[str]:
    return sorted({name for choice in choices if choice for name in _names(choice)})


def _names(choice: object) -> Iterator[str]:
    if isinstance(choice, list):
        for each in choice:
            yield from _names(each)
    elif isinstance(choice, dict):
        # The Vercel AI SDK writes `toolName`.
        name = referred_name(choice) or choice.get("toolName")
        if name and isinstance(name, str):
            yield name
        yield from _names([choice[key] for key in _WRAPPERS if key in choice])
