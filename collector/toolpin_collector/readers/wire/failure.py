"""The kind of a provider's error. Its message may quote the prompt, so only a tool's name is taken from it."""

import re

from toolpin_collector.records import ErrorKind

_MISSING_TOOL = re.compile(r"""['"`]([\w.\-]{1,256})\\?['"`] not found in available tools""")


def classify(error: object) -> tuple[ErrorKind, str | None]:
    """The kind and the tool at fault, from an error object or its message."""
    message = str(error.get("message") if isinstance(error, dict) else error)
    details = error.get("details") if isinstance(error, dict) else None
    unresolved = isinstance(details, dict) and details.get("error_code") == "tool_reference_unresolved"
    if unresolved or "not found in available tools" in message:
        named = _MISSING_TOOL.search(message)
        return "missing_reference", named[1] if named else None
    if "cache_control" in message and "defer" in message:
        return "deferred_cache_control", None
    return "all_deferred" if "cannot be deferred" in message else "other", None
