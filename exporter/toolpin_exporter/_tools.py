"""The allow-list for tool definitions."""

from typing import Any

from toolpin_exporter._json import Json, child, kind, objects, pick

# A provider's own tool keeps only these: its other settings hold addresses, tokens, file ids and user locations.
_LABELS = frozenset(
    {"type", "name", "description", "strict", "defer_loading", "eager_input_streaming", "execution"}
    | {"mcp_server_name", "server_label", "server_description"}
)
_SCHEMAS = frozenset(
    {"input_schema", "inputSchema", "parameters", "output_schema", "input_examples", "format", "allowed_callers"}
)
_CHOICE_WRAPPERS = ("function", "custom", "tool", "allowed_tools")
_SWITCHES = ("enabled", "defer_loading")


def cut_tools(tools: Any) -> list[Json]:
    return [cut_tool(tool) for tool in objects(tools)]


def cut_tool(tool: Json) -> Json:
    labels = pick(tool, _LABELS)
    kept = {}
    for key, value in tool.items():
        if key in labels or key in _SCHEMAS:
            kept[key] = value
        elif value is not None and (part := _cut_part(key, tool)) is not None:
            kept[key] = part
    return kept


def _cut_part(key: str, tool: Json) -> Any:
    match key:
        case "function" | "custom" | "toolSpec":
            return cut_tool(child(tool, key))
        case "tools":
            return cut_tools(tool[key])
        case "cache_control" | "cachePoint":
            return pick(tool[key], ("type", "ttl"))
        case "systemTool":
            return pick(tool[key], ("name",))
        case "default_config":
            return pick(tool[key], _SWITCHES)
        case "configs":
            return {name: pick(config, _SWITCHES) for name, config in child(tool, key).items()}
        case "allowed_tools":
            names = child(tool, key).get("tool_names", tool[key])
            return [name for name in names if isinstance(name, str)] if isinstance(names, list) else None
    return None


def cut_choice(choice: Json) -> Json:
    """A `tool_choice`, or any other reference to tools, as names alone."""
    kept = pick(choice, ("type", "mode", "name", "namespace", "server_label"))
    kept |= {key: cut_choice(child(choice, key)) for key in _CHOICE_WRAPPERS if key in choice}
    if "tools" in choice:
        kept["tools"] = [cut_choice(tool) for tool in objects(choice["tools"])]
    return kept


def is_search_tool(tool: Json) -> bool:
    """Whether this is a provider's search tool, or OpenRouter's."""
    return kind(tool).removeprefix("openrouter:").startswith("tool_search")


def is_chat_tool(tool: Json) -> bool:
    return kind(tool) in ("function", "custom") and kind(tool) in tool


def tool_names(tools: Any) -> list[Json]:
    """Tools whose definitions were sent before, as names alone."""
    named = []
    for tool in objects(tools):
        members = {"tools": tool_names(tool["tools"])} if "tools" in tool else {}
        named.append(pick(tool, ("type", "name", "server_label")) | members)
    return named
