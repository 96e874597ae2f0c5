"""The kind of a provider's error, in place of its message, which may quote the prompt."""

import re

from toolpin_exporter._json import Json, child

# The first row whose phrases all occur wins. The conformance tests hold this table to the collector's.
ERROR_PATTERNS = [
    ("missing_reference", ["not found in available tools"]),
    ("missing_reference", ["tool_reference_unresolved"]),
    ("missing_namespace", ["missing namespace"]),
    ("deferred_cache_control", ["cache_control", "defer"]),
    ("all_deferred", ["cannot be deferred"]),
    ("deferred_without_search", ["deferred tools require"]),
    ("search_unsupported", ["tool_search", "not supported"]),
    ("search_unsupported", ["tool_search", "does not support"]),
    ("search_unsupported", ["tool_search", "does not match any of the expected tags"]),
    ("search_unsupported", ["defer_loading", "extra inputs are not permitted"]),
]
_TOOL_AT_FAULT = {
    "missing_reference": re.compile(r"""['"`]([\w.\-]{1,256})\\?['"`] not found in available tools"""),
    "missing_namespace": re.compile(r"""namespace for \w+ \\?['"`]([\w.\-]{1,256})\\?['"`]"""),
}


def error_fields(response: Json) -> Json:
    error = child(response, "error")
    message = str(error.get("message") or response.get("error") or response.get("message"))
    text = f"{message} {child(error, 'details').get('error_code')}".lower()
    kind = next((kind for kind, phrases in ERROR_PATTERNS if all(phrase in text for phrase in phrases)), "other")
    named = _TOOL_AT_FAULT[kind].search(message) if kind in _TOOL_AT_FAULT else None
    return {"error_kind": kind, "error_tool": named[1] if named else None}
