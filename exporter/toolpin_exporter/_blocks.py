"""The allow-list for Anthropic content blocks, OpenAI Responses items and Chat Completions messages."""

from typing import Any

from toolpin_exporter._json import Json, child, kind, objects, pick
from toolpin_exporter._tools import cut_choice, cut_tool, cut_tools, tool_names

_IDENTIFIERS = frozenset(
    {"type", "id", "call_id", "tool_use_id", "name", "namespace", "server_name", "server_label", "toolset_name"}
    | {"is_error", "status", "execution"}
)
_CALLS = ("tool_use", "_call")
_CONVERSE = ("toolUse", "toolResult")
_RESULTS = ("tool_result", "_output")
_TOOL_CARRIERS = frozenset({"tool_addition", "tool_removal", "additional_tools", "mcp_list_tools", "mcp_tool_listing"})
_ROUTER_SEARCH = "openrouter:tool_search"
_SEARCH_RESULTS = frozenset({"tool_result", "tool_search_tool_result"})
_LASTING = (
    _TOOL_CARRIERS | _SEARCH_RESULTS | {"tool_search_output", "compaction", "configuration_update", _ROUTER_SEARCH}
)
_QUERY_KEYS = ("query", "pattern", "queries", "paths", "keywords", "goal")


def cut_block(block: Json, keep_query: bool = False) -> Json:
    """Calls, results and tool lists keep their identifiers. Any other block keeps its type alone."""
    block_type = kind(block)
    if block_type.endswith(_CALLS):
        return _cut_call(block, keep_query)
    if block_type.endswith(_RESULTS):
        return _cut_result(block)
    if block_type in _TOOL_CARRIERS:
        return _cut_carrier(block)
    if block_type == _ROUTER_SEARCH:
        kept = pick(block, _IDENTIFIERS | {"query"} if keep_query else _IDENTIFIERS)
        return kept | {"matches": [_cut_entry(match) for match in objects(block.get("matches"))]}
    kept = pick(block, ("type", "role"))
    if not block_type:  # Bedrock Converse
        kept |= {key: pick(block[key], ("toolUseId", "name", "status", "type")) for key in _CONVERSE if key in block}
    elif block_type == "configuration_update":
        kept["tools"] = _cut_update(child(block, "tools"))
    elif block_type == "compaction":
        kept["tool_changes"] = [_cut_carrier(change) for change in objects(block.get("tool_changes"))]
    return kept


def is_search_call(block: Json) -> bool:
    if kind(block) == "server_tool_use":
        return str(block.get("name")).startswith(("tool_search_tool", _ROUTER_SEARCH))
    return kind(block) in ("tool_search_call", _ROUTER_SEARCH)


def references(block: Json) -> list[Json]:
    """The tools that an Anthropic search result, server-side or custom, loads."""
    content = block.get("content")
    listed = content.get("tool_references") if isinstance(content, dict) else content
    return [pick(item, ("type", "tool_name")) for item in objects(listed) if item.get("type") == "tool_reference"]


def cut_chat_message(message: Json) -> Json:
    kept = pick(message, ("role", "tool_call_id"))
    if call := child(message, "function_call"):
        kept["function_call"] = pick(call, ("name",))
    if calls := objects(message.get("tool_calls")):
        kept["tool_calls"] = [
            pick(call, ("id", "type"))
            | {key: pick(call[key], ("name",)) for key in ("function", "custom") if key in call}
            for call in calls
        ]
    return kept


def _cut_call(block: Json, keep_query: bool) -> Json:
    kept = pick(block, _IDENTIFIERS)
    kept |= {key: pick(block[key], ("type",)) for key in ("caller", "action") if key in block}
    if block.get("error"):
        kept["error"] = "withheld"
    if keep_query:
        kept |= {key: _query(block[key]) for key in ("input", "arguments") if key in block}
    return kept


def _query(arguments: Any) -> Json:
    kept = pick(arguments, _QUERY_KEYS)
    for key in _QUERY_KEYS:
        if isinstance(arguments, dict) and isinstance(arguments.get(key), list):
            kept[key] = [text for text in arguments[key] if isinstance(text, str)]
    return kept


def _cut_result(block: Json) -> Json:
    kept = pick(block, _IDENTIFIERS)
    if kind(block) == "tool_search_output":
        kept["tools"] = cut_tools(block.get("tools"))
    elif kind(block) == "tool_result":
        if found := references(block):
            kept["content"] = found
    elif content := child(block, "content"):
        kept["content"] = pick(content, ("type", "error_code"))
        if "tool_references" in content:
            kept["content"]["tool_references"] = references(block)
    return kept


def cut_earlier(blocks: list[Any]) -> list[Json]:
    """What blocks from before the last assistant turn still say about the tools in context."""
    kept = []
    for block in blocks:
        block_type = block.get("type") if isinstance(block, dict) else None
        if block_type not in _LASTING:
            continue
        if block_type == "tool_search_output":
            kept.append(pick(block, _IDENTIFIERS) | {"tools": tool_names(block.get("tools"))})
        elif block_type not in _SEARCH_RESULTS or (not isinstance(block.get("content"), str) and references(block)):
            kept.append(cut_block(block))
    return kept


def _cut_update(update: Json) -> Json:
    kept = {
        key: list(map(_cut_entry, objects(update[key]))) for key in ("add", "replace") if update.get(key) is not None
    }
    return kept | {"remove": [cut_choice(each) for each in objects(update.get("remove"))]}


def _cut_entry(entry: Json) -> Json:
    """A tool that is added or found: its definition, or a reference to one."""
    kept = pick(entry, ("tool_id",))
    if definition := child(entry, "definition"):
        kept["definition"] = cut_tool(definition)
    if reference := child(entry, "reference"):
        kept["reference"] = cut_choice(reference)
    return kept


def _cut_carrier(block: Json) -> Json:
    kept = pick(block, ("type", "id", "role", "server_label", "mcp_server_name"))
    if "tools" in block:
        kept["tools"] = cut_tools(block["tools"])
    if tool := child(block, "tool"):
        kept["tool"] = pick(tool, ("type", "name", "server_name"))
        if "definition" in tool:
            kept["tool"]["definition"] = cut_tool(child(tool, "definition"))
    return kept
