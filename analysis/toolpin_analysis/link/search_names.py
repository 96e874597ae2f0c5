"""Telling an application's own search tool by its name."""

import re

_VERB = "(search|find|discover|lookup|load)"
_HINT = re.compile(rf"(?=.*tool).*{_VERB}", re.IGNORECASE)
_PLAIN = re.compile(rf"{_VERB}.*tools?|tools?[_.-]?{_VERB}.*", re.IGNORECASE)


def may_be_search(name: str) -> bool:
    """This also passes `download_toolchain`, so use it only where the traffic points the same way."""
    return bool(_HINT.match(name))


def is_plainly_search(name: str) -> bool:
    """Such as `find_tools` or `tool_search`. Use it where the name is the only evidence."""
    return bool(_PLAIN.fullmatch(name))
