"""The kind of a provider's error. Its message may quote the prompt, so only a tool's name is taken from it."""

import re

from toolpin_collector.records import ErrorKind

# The first row whose phrases all occur gives the kind. The exporters hold the same table, and a test compares them.
ERROR_PATTERNS: tuple[tuple[ErrorKind, tuple[str, ...]], ...] = (
    ("missing_reference", ("not found in available tools",)),
    ("missing_reference", ("tool_reference_unresolved",)),
    ("missing_namespace", ("missing namespace",)),
    ("deferred_cache_control", ("cache_control", "defer")),
    ("all_deferred", ("cannot be deferred",)),
    ("deferred_without_search", ("deferred tools require",)),
    ("search_unsupported", ("tool_search", "not supported")),
    ("search_unsupported", ("tool_search", "does not support")),
    ("search_unsupported", ("tool_search", "does not match any of the expected tags")),
    ("search_unsupported", ("defer_loading", "extra inputs are not permitted")),
)
_TOOL_AT_FAULT = {
    "missing_reference": re.compile(r"""['"`]([\w.\-]{1,256})\\?['"`] not found in available tools"""),
    "missing_namespace": re.compile(r"""namespace for \w+ \\?['"`]([\w.\-]{1,256})\\?['"`]"""),
}


def classify(error: object) -> tuple[ErrorKind, str | None]:
    """The kind and the tool at fault, from an error object or its message."""
    message, code = str(error), None
    if isinstance(error, dict):
        details = error.get("details")
        message = str(error.get("message") or error.get("Message"))
        code = details.get("error_code") if isinstance(details, dict) else None
    text = f"{message} {code}".lower()
    kind = next((kind for kind, phrases in ERROR_PATTERNS if all(phrase in text for phrase in phrases)), None)
    named = _TOOL_AT_FAULT[kind].search(message) if kind in _TOOL_AT_FAULT else None
    return kind or "other", named[1] if named else None
