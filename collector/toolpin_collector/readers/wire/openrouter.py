"""OpenRouter searches for the model. With `deferred_tools` it reports only how many calls that took."""

from toolpin_collector.readers.tools import ToolList
from toolpin_collector.readers.wire.openai import ROUTER_SEARCH
from toolpin_collector.readers.wire.shapes import Item, Request, Usage
from toolpin_collector.records import MAX_PASSES, Record, Search


def is_routed(request: Request, turn: list[Item], tools: ToolList) -> bool:
    listed = (entry.name for entry in tools.catalog.entries if entry.kind == "search")
    return bool(request.deferred_tools) or ROUTER_SEARCH in (*listed, *(item.type for item in turn))


def read_router_search(record: Record, request: Request, usage: Usage | None) -> None:
    """Each call but the last ended in a search. The `universal` profile defers tools that have no flag."""
    if isinstance(request.deferred_tools, dict):
        universal = request.deferred_tools.get("profile") == "universal"
        record.gaps = [*record.gaps, "router_defers" if universal else "router_searches"]
    if usage and usage.deferred_tools_details and not any(search.server_side for search in record.searches):
        calls = min(usage.deferred_tools_details.turns or 1, MAX_PASSES)
        record.searches += [Search(server_side=True) for _ in range(calls - 1)]
