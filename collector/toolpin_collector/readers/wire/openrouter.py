"""OpenRouter's `deferred_tools`: the router searches for the model, and reports only how many calls it made."""

from toolpin_collector.readers.wire.shapes import Request, Usage
from toolpin_collector.records import MAX_PASSES, Record, Search


def read_router_search(record: Record, request: Request, usage: Usage | None) -> None:
    """Each call but the last ended in a search. The `universal` profile defers tools that have no flag."""
    if isinstance(request.deferred_tools, dict):
        universal = request.deferred_tools.get("profile") == "universal"
        record.gaps = [*record.gaps, "router_defers" if universal else "router_searches"]
    if usage and usage.deferred_tools_details and not any(search.server_side for search in record.searches):
        calls = min(usage.deferred_tools_details.turns or 1, MAX_PASSES)
        record.searches += [Search(server_side=True) for _ in range(calls - 1)]
