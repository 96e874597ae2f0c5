"""The allow-list for tool definitions."""

import hashlib
from collections import deque
from dataclasses import dataclass
from typing import Any

import msgspec

from toolpin_exporter._json import Json, child, decode, kind, objects, pick

# A provider's own tool keeps only these: its other settings hold addresses, tokens, file ids and user locations.
_LABELS = frozenset(
    {"type", "name", "description", "strict", "defer_loading", "eager_input_streaming", "execution"}
    | {"mcp_server_name", "server_label", "server_description"}
)
_SCHEMAS = frozenset({"input_schema", "parameters", "output_schema", "input_examples", "format", "allowed_callers"})
_SWITCHES = ("enabled", "defer_loading")
_ANY = msgspec.json.Decoder()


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
        case "function" | "custom":
            return cut_tool(child(tool, key))
        case "tools":
            return cut_tools(tool[key])
        case "cache_control":
            return pick(tool[key], ("type", "ttl"))
        case "default_config":
            return pick(tool[key], _SWITCHES)
        case "configs":
            return {name: pick(config, _SWITCHES) for name, config in child(tool, key).items()}
        case "allowed_tools":
            names = child(tool, key).get("tool_names", tool[key])
            return [name for name in names if isinstance(name, str)] if isinstance(names, list) else None
    return None


def tool_names(tools: Any) -> list[Json]:
    """Tools whose definitions were sent before, as names alone."""
    named = []
    for tool in objects(tools):
        members = {"tools": tool_names(tool["tools"])} if "tools" in tool else {}
        named.append(pick(tool, ("type", "name", "server_label")) | members)
    return named


@dataclass(frozen=True)
class Catalog:
    digest: str
    json: bytes
    has_cache_marker: bool
    in_chat_shape: bool


class Catalogs:
    """Remembers recent tool lists by their bytes, so that a repeat costs one comparison."""

    def __init__(self) -> None:
        self._recent: deque[tuple[msgspec.Raw, Catalog | None]] = deque(maxlen=32)
        self._unclaimed_bytes = 0

    def get(self, raw: msgspec.Raw | None) -> Catalog | None:
        if raw is None:
            return None
        for seen, catalog in self._recent:
            if seen == raw:
                return catalog
        catalog = _catalog(cut_tools(decode(bytes(raw), _ANY)))
        self._recent.appendleft((raw.copy(), catalog))
        self._unclaimed_bytes += len(catalog.json) if catalog else 0
        return catalog

    def claim_bytes(self) -> int:
        """The size of the catalogs made since the last call, for the queue's memory bound."""
        size, self._unclaimed_bytes = self._unclaimed_bytes, 0
        return size


def _catalog(tools: list[Json]) -> Catalog | None:
    if not tools:
        return None
    encoded = msgspec.json.encode(tools)
    return Catalog(
        digest=hashlib.sha256(encoded).hexdigest()[:32],
        json=encoded,
        has_cache_marker=any("cache_control" in tool for tool in tools),
        in_chat_shape=any(kind(tool) in ("function", "custom") and kind(tool) in tool for tool in tools),
    )
