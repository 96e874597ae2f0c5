"""What a request's history says: the results of the last turn's calls, the tools in context, and the session."""

import hashlib
from itertools import dropwhile, takewhile

from toolpin_collector.readers.values import parse_raw, query_in
from toolpin_collector.readers.wire import anthropic, openai
from toolpin_collector.readers.wire.anthropic import references
from toolpin_collector.readers.wire.context import Context
from toolpin_collector.readers.wire.shapes import Item, Request
from toolpin_collector.records import ToolResult

_USUAL_SEARCH_TOOLS = ("ToolSearch", "tool_search", "tool_search_tool", "search_tools", "find_tools")
_RESULTS = frozenset({"tool_result", "tool_search_tool_result"})
_CARRIERS = dict.fromkeys(anthropic.CARRIERS, anthropic.carry) | dict.fromkeys(openai.CARRIERS, openai.carry)
_BLOCK_CALLS = frozenset({"tool_use", "server_tool_use", "mcp_tool_use"})
_ITEM_CALLS = frozenset({"function_call", "custom_tool_call", "tool_search_call"})


def history_of(request: Request) -> list[Item]:
    if isinstance(request.input, str):
        return [Item(role="user", content=request.input)]
    return request.messages or [item for item in request.input or () if isinstance(item, Item)]


def made_by_model(item: Item) -> bool:
    if item.role:
        return item.role == "assistant"
    if item.type == "tool_search_output":
        return item.execution == "server"
    return not (item.type or "").endswith(("_output", "_response", "_update"))


def read_history(history: list[Item], context: Context, keep_queries: bool) -> list[ToolResult]:
    """Gives the results after the last assistant turn, and tells `context` the rest."""
    fresh = len(history)
    while fresh and not made_by_model(history[fresh - 1]):
        fresh -= 1
    for item in history[:fresh]:
        for block in item.content if isinstance(item.content, list) else (item,):
            kind = block.type or ""
            if kind in _RESULTS:
                if not isinstance(block.content, str):
                    context.load(references(block))
            elif kind in ("tool_search_output", openai.ROUTER_SEARCH):
                context.load(openai.search_output(block, context))
            elif kind in _CARRIERS:
                _CARRIERS[kind](block, context)
    calls = {block.id: block for block in history[fresh - 1].blocks if block.type == "tool_use"} if fresh else {}
    blocks = [block for item in history[fresh:] for block in item.blocks or (item,)]
    results = [result for block in blocks if (result := _tool_result(block, calls, context))]
    if keep_queries and results:
        searching = _search_tools(history)
        for result in results:
            if result.name in searching:
                result.query = query_in(parse_raw(calls[result.id].input))
    return results


def _search_tools(history: list[Item]) -> set[str | None]:
    """A custom search that finds nothing looks like any call, so its tool is known by other results or by name."""
    blocks = [block for message in history for block in message.blocks]
    answered = {block.tool_use_id for block in blocks if block.type == "tool_result" and references(block)}
    return {*_USUAL_SEARCH_TOOLS, *(block.name for block in blocks if block.name and block.id in answered)}


def _tool_result(block: Item, calls: dict[str | None, Item], context: Context) -> ToolResult | None:
    """OpenAI's plain results give none: they never say whether the call failed."""
    if block.type == "tool_result":
        return anthropic.tool_result(block, calls.get(block.tool_use_id))
    if block.type == "tool_search_output":
        return ToolResult(block.call_id or None, found=openai.search_output(block, context))
    if block.converse_result:
        return ToolResult(block.converse_result.id, failed=block.converse_result.status == "error")
    if carry := _CARRIERS.get(block.type or ""):
        carry(block, context)
    return None


def session_key(request: Request, history: list[Item], reply: list[Item]) -> str | None:
    """A hash of the first user message and the first assistant turn. The exporter derives the same one."""
    rest = dropwhile(lambda item: item.role != "user", history)
    if (first := next(rest, None)) is None:
        return None
    if request.messages:
        turn = next(([message] for message in rest if message.role == "assistant"), [])
    else:
        turn = list(takewhile(made_by_model, dropwhile(lambda item: not made_by_model(item), rest)))
    text, mark = "\n".join(_texts(first)), _mark(turn or reply)
    return hashlib.sha256(f"{text}\0{mark}".encode(errors="replace")).hexdigest()[:32] if text or mark else None


def _mark(turn: list[Item]) -> str:
    for item in turn:
        ids = [item.call_id if item.type in _ITEM_CALLS else None]
        ids += [block.id for block in item.blocks if block.type in _BLOCK_CALLS]
        ids += [block.converse_call.id for block in item.blocks if block.converse_call]
        ids += [call.id for call in item.tool_calls or ()]
        if call_id := next(filter(None, ids), None):
            return call_id
    return "".join(text for item in turn for text in _texts(item))


def _texts(item: Item) -> list[str]:
    if isinstance(item.content, str):
        return [item.content]
    parts = [parse_raw(part.text) for part in item.blocks if part.type in ("text", "input_text", "output_text", None)]
    return [part for part in parts if isinstance(part, str)]
