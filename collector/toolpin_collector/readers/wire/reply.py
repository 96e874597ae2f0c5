"""The calls and searches in a response."""

from msgspec import Raw

from toolpin_collector.readers.format import Unreadable
from toolpin_collector.readers.tools import connector_name, member_name
from toolpin_collector.readers.values import parse_raw, query_in
from toolpin_collector.readers.wire.context import CARRIERS, Context, references
from toolpin_collector.readers.wire.shapes import Item
from toolpin_collector.records import Call, Record, Search, ToolResult


def anthropic_call(block: Item) -> Call:
    name = block.toolset_name or named(block.name)  # a client toolset is deferred whole, so it counts as one tool
    if block.server_name:
        name = connector_name(block.server_name, name)
    elif block.type == "server_tool_use" and name.endswith("_code_execution"):
        name = "code_execution"
    return Call(name, block.id or None, block.server_name)


def named(name: str | None) -> str:
    if not name:
        raise Unreadable("a tool call has no name")
    return name


class Reply:
    def __init__(self, record: Record, context: Context, keep_queries: bool) -> None:
        self._record, self._context, self._keep_queries = record, context, keep_queries
        self._waiting: list[Search] = []  # server-side searches whose result is still to come

    def read(self, turn: list[Item]) -> None:
        for item in turn:
            if item.role is None and item.type:
                self._read_item(item, item.type)
            for block in item.blocks:
                self._read_block(block, block.type or "")
            for call in item.tool_calls or ():
                target = call.function or call.custom
                self._record.calls.append(Call(named(target.name if target else None), call.id or None))
            if item.function_call:
                self._record.calls.append(Call(named(item.function_call.name)))

    def _read_block(self, block: Item, kind: str) -> None:
        if kind == "server_tool_use" and (block.name or "").startswith("tool_search_tool"):
            self._search(block.id, block.input, server_side=True)
        elif kind.endswith("tool_use"):
            self._record.calls.append(anthropic_call(block))
        elif kind == "tool_search_tool_result":
            self._answer(block.tool_use_id, references(block))
        elif kind.endswith("tool_result"):
            self._finish_call(block)
        elif kind in CARRIERS and kind != "compaction":
            self._context.carry(block)
        elif block.converse_call:
            self._record.calls.append(Call(named(block.converse_call.name), block.converse_call.id))

    def _read_item(self, item: Item, kind: str) -> None:
        call_id = item.call_id or item.id or None
        if kind == "tool_search_call":
            hosted = item.execution == "server" if item.execution else not item.call_id
            self._search(call_id, item.arguments, server_side=hosted)
        elif kind == "tool_search_output":
            self._answer(item.call_id, self._context.search_output(item))
        elif kind in ("function_call", "custom_tool_call"):
            group = item.namespace if item.namespace != item.name else None
            self._record.calls.append(Call(member_name(group, named(item.name)), call_id, group or None))
        elif kind == "mcp_call":
            name = member_name(item.server_label, named(item.name))
            self._record.calls.append(
                Call(name, call_id, item.server_label, bool(item.error) or item.status == "failed")
            )
        elif kind.endswith("_call"):
            self._record.calls.append(Call(kind.removesuffix("_call"), call_id, failed=item.status == "failed" or None))
        elif kind == "mcp_list_tools":
            self._context.carry(item)

    def _search(self, search_id: str | None, arguments: Raw, server_side: bool) -> None:
        query = query_in(parse_raw(arguments)) if self._keep_queries else None
        search = Search(server_side, search_id or None, query=query, beside=server_side and bool(self._waiting))
        self._record.searches.append(search)
        if server_side:
            self._waiting.append(search)

    def _answer(self, search_id: str | None, found: list[str]) -> None:
        """OpenAI's hosted results carry no id, and come in the order of their searches."""
        for at, search in enumerate(self._waiting):
            if search_id in (None, search.id):
                self._waiting.pop(at).found = found
                return
        self._record.outcomes.append(ToolResult(search_id, found=found))  # the search was in the response before

    def _finish_call(self, result: Item) -> None:
        content_type = result.content.type if isinstance(result.content, Item) else None
        failed = bool(result.is_error) or (content_type or "").endswith("_error")
        for call in reversed(self._record.calls):
            if call.id == result.tool_use_id:
                call.failed = failed
                return
        self._record.outcomes.append(ToolResult(result.tool_use_id, failed=failed))
