"""The allow-list for whole requests and responses. Nothing is copied unless it is named here or in its helpers."""

from typing import Any

from toolpin_exporter._blocks import cut_block, cut_chat_message, cut_earlier, is_search_call, references
from toolpin_exporter._json import Json, child, kind, objects, pick
from toolpin_exporter._tools import cut_choice
from toolpin_exporter._turns import last_turn

_REQUEST = frozenset(
    {"model", "modelId", "stream", "max_tokens", "previous_response_id", "conversation", "prompt_cache_retention"}
    | {"background", "service_tier", "speed", "inference_geo"}
)
_REQUEST_PARTS = {
    "cache_control": ("type", "ttl"),
    "thread": ("type", "previous_message_id"),
    "conversation": ("id",),
    "prompt_cache_options": ("mode", "ttl", "prewarm"),
    "deferred_tools": ("protocol", "profile"),
}
_RESPONSE = frozenset(
    {"id", "request_id", "type", "object", "role", "model", "status", "created", "created_at", "stop_reason"}
    | {"service_tier", "previous_response_id", "prompt_cache_retention", "stopReason", "background"}
)
_RESPONSE_PARTS = {
    "conversation": ("id",),
    "prompt_cache_options": ("mode", "ttl"),
    "prompt_cache_diagnostics": ("type", "reason", "cache_missed_tokens"),
    "error": ("type", "code"),
    "serviceTier": ("type",),
    "performanceConfig": ("latency",),
}
_OTHER_USAGE = ("deferred_tools_details", "usageMetadata")
_NUMBERS = (int, float)
_USAGE_LABELS = frozenset({"type", "model", "service_tier", "speed", "inference_geo", "ttl"})
_USUAL_SEARCH_TOOLS = frozenset({"ToolSearch", "tool_search", "tool_search_tool", "search_tools", "find_tools"})


def cut_request(request: Json, keep_queries: bool) -> Json:
    """Everything but `tools`, which travel as a catalog."""
    kept = pick(request, _REQUEST) | _parts(request, _REQUEST_PARTS)
    choice = child(request, "tool_choice") or child(request, "function_call")
    if choice := choice or child(child(request, "toolConfig"), "toolChoice"):
        kept["tool_choice"] = cut_choice(choice)
    if "mcp_servers" in request:
        kept["mcp_servers"] = [pick(server, ("type", "name")) for server in objects(request["mcp_servers"])]
    if "messages" in request:
        kept["messages"] = _cut_messages(objects(request["messages"]), keep_queries)
    if "input" in request:
        kept["input"] = _cut_items(objects(request["input"]), keep_queries)
    return kept


def cut_response(response: Json, keep_queries: bool) -> Json:
    kept = pick(response, _RESPONSE) | _parts(response, _RESPONSE_PARTS)
    if "output" in response and (message := child(child(response, "output"), "message")):  # Bedrock Converse
        blocks = [cut_block(block) for block in objects(message.get("content"))]
        kept["output"] = {"message": {"role": "assistant", "content": blocks}}
    for key in ("content", "output"):
        if isinstance(response.get(key), list):
            kept[key] = [cut_block(block, keep_queries and is_search_call(block)) for block in objects(response[key])]
    if "choices" in response:
        kept["choices"] = [
            pick(choice, ("index", "finish_reason")) | {"message": cut_chat_message(child(choice, "message"))}
            for choice in objects(response["choices"])
        ]
    # Moonshot puts the usage in a choice.
    for holder in (response, *objects(response.get("choices"))):
        if usage := child(holder, "usage"):
            kept["usage"] = cut_usage(usage)
            break
    for key in _OTHER_USAGE:
        if key in response:
            kept[key] = cut_usage(child(response, key))
    if choice := child(response, "tool_choice"):  # A request that uses a stored prompt does not show it.
        kept["tool_choice"] = cut_choice(choice)
    if "diagnostics" in response and (reason := child(child(response, "diagnostics"), "cache_miss_reason")):
        kept["diagnostics"] = {"cache_miss_reason": pick(reason, ("type", "cache_missed_input_tokens"))}
    return kept


def cut_usage(usage: Json) -> Json:
    """Counts at any depth, and the few labels that decide their price."""
    kept: Json = {}
    for key, value in usage.items():
        if isinstance(value, _NUMBERS) or (key in _USAGE_LABELS and isinstance(value, str)):
            kept[key] = value
        elif isinstance(value, dict):
            kept[key] = cut_usage(value)
        elif isinstance(value, list):
            kept[key] = [cut_usage(item) for item in objects(value)]
    return kept


def cache_fields(request: Json, tool_marker: Json | None) -> Json:
    """How much the request asks to have cached, and the lifetime in its last marker."""
    last = request.get("cache_control") or _last_marker(request.get("messages"))
    scope = "conversation"
    if not last:
        last = _last_marker(request.get("system")) or tool_marker
        scope = "prefix" if last else "none"
    return {"cache_scope": scope, "cache_ttl": pick(last, ("ttl",)).get("ttl")}


def _last_marker(blocks: Any) -> Any:
    waiting = list(blocks) if isinstance(blocks, list) else []
    while waiting:
        if isinstance(block := waiting.pop(), dict):
            if marker := block.get("cache_control"):
                return marker
            if isinstance(content := block.get("content"), list):
                waiting += content
    return None


def _parts(body: Json, allowed: dict[str, tuple[str, ...]]) -> Json:
    return {
        key: pick(body[key], fields) for key, fields in allowed.items() if key in body and isinstance(body[key], dict)
    }


def _cut_messages(messages: list[Json], keep_queries: bool) -> list[Json]:
    start = max(len(messages) - 1, 0)
    while start and messages[start].get("role") != "assistant":
        start -= 1
    searches = _custom_searches(messages) if keep_queries else []
    kept = []
    for message in messages[:start]:
        if isinstance(content := message.get("content"), list):
            blocks = cut_earlier(content)
            if searches:
                blocks += [cut_block(block) for block in content if block in searches]
            if blocks:
                kept.append(pick(message, ("role",)) | {"content": blocks})
    for message in messages[start:]:
        blocks = [cut_block(block, block in searches) for block in objects(message.get("content"))]
        kept.append(cut_chat_message(message) | {"content": blocks})
    return kept


def _custom_searches(messages: list[Json]) -> list[Json]:
    """A custom search is an ordinary call. Its tool is known by a result with tool references, or by a usual name."""
    blocks = [block for message in messages for block in objects(message.get("content"))]
    calls = [block for block in blocks if kind(block) == "tool_use"]
    answered = {block.get("tool_use_id") for block in blocks if kind(block) == "tool_result" and references(block)}
    names = _USUAL_SEARCH_TOOLS | {call.get("name") for call in calls if call.get("id") in answered}
    return [call for call in calls if call.get("name") in names]


def _cut_items(items: list[Json], keep_queries: bool) -> list[Json]:
    start, _ = last_turn(items)
    earlier = cut_earlier(items[:start])
    return earlier + [cut_block(item, keep_queries and is_search_call(item)) for item in items[start:]]
