"""OpenAI's Responses and Chat Completions APIs: their tools, items, usage and streams."""

from collections.abc import Iterator

from msgspec import Raw
from msgspec.structs import replace

from toolpin_collector.readers.format import Json
from toolpin_collector.readers.token_counts import Stated, set_counts
from toolpin_collector.readers.tools import Tool, defined, member_name, named, objects, plain_tool
from toolpin_collector.readers.values import encode, parse_raw
from toolpin_collector.readers.wire.activity import Activity
from toolpin_collector.readers.wire.assembly import Assembly
from toolpin_collector.readers.wire.context import Context
from toolpin_collector.readers.wire.shapes import InputDetails, Item, Usage
from toolpin_collector.records import Call, PinUnit, Record

CARRIERS = frozenset({"additional_tools", "mcp_list_tools", "configuration_update"})
ROUTER_SEARCH = "openrouter:tool_search"
_NO_DETAILS = InputDetails()
_OF_THE_WHOLE_CHAT = ("id", "model", "created", "usage", "service_tier", "error")


def declared(tools: list[Json], _server: str = "") -> Iterator[Tool]:
    for tool in tools:
        if tool.get("type") == "namespace":
            group = defined(tool, kind="namespace", unit="none", server=tool.get("name"), deferred=False)
            yield group
            for member in objects(tool.get("tools")):
                yield _member(member, group.entry.name, "tool", bool(member.get("defer_loading")))
        elif tool.get("type") == "mcp":
            yield from _server_tools(tool)
        else:
            yield plain_tool(tool)


def _server_tools(tool: Json) -> Iterator[Tool]:
    server, allowed, deferred = tool["server_label"], tool.get("allowed_tools"), bool(tool.get("defer_loading"))
    names = allowed.get("tool_names") if isinstance(allowed, dict) else allowed
    label = {"name": server, "description": tool.get("server_description")}
    if names:
        yield defined(label, kind="namespace", unit="none", server=server, deferred=False)
        yield from (_member({"name": name}, server, "server", deferred) for name in names)
    else:
        yield defined(label, kind="toolset", unit="server", server=server, deferred=deferred)


def _member(tool: Json, group: str, unit: PinUnit, deferred: bool | None) -> Tool:
    name = tool.get("name", "")
    return defined(tool, name=member_name(group, name), unit=unit, server=group, member=name, deferred=deferred)


def _listed(tools: list[Json], server: str) -> Iterator[Tool]:
    return (_member(tool, server, "server", None) for tool in tools)


def _found(tools: list[Json], _server: str) -> Iterator[Tool]:
    for entry, definition in declared(tools):
        yield Tool(replace(entry, deferred=entry.kind != "namespace"), definition)


def search_output(item: Item, context: Context) -> list[str]:
    """The names in a search result, which also defines them."""
    if item.type == ROUTER_SEARCH:
        matches = objects(parse_raw(item.matches))
        tools = [match.get("definition") or {"name": match.get("tool_id")} for match in matches]
        return context.supply(Raw(encode(tools)), _found).callable_names
    return context.supply(item.tools, _found).callable_names


def carry(item: Item, context: Context) -> None:
    """Reads one of the `CARRIERS`."""
    if item.type == "mcp_list_tools":
        context.supply(item.tools, _listed, item.server_label or "")
    elif item.type == "configuration_update":
        _update_tools(parse_raw(item.tools) or {}, context)
    else:
        context.add(item.tools, declared)


def _update_tools(update: Json, context: Context) -> None:
    """A reference names a tool, a namespace or a server that the request has declared."""
    if update.get("replace") is not None:
        context.loaded.clear()
    for removed in objects(update.get("remove")):
        context.loaded.pop(referred_name(removed), None)
    added = objects(update.get("add")) + objects(update.get("replace"))
    context.add(Raw(encode([each["definition"] for each in added if each.get("definition")])), declared)
    references = (each["reference"] for each in added if each.get("reference"))
    context.load([referred_name(each) for each in references if each.get("name") and each.get("type") != "namespace"])


def referred_name(reference: Json) -> str:
    group = reference.get("server_label") or reference.get("namespace")
    return member_name(group, reference.get("name") or group or "")


def read_item(item: Item, activity: Activity, context: Context) -> None:
    """An item of a response's `output` that is no message."""
    kind, call_id = item.type or "", item.call_id or item.id or None
    if kind == "tool_search_call":
        hosted = item.execution == "server" if item.execution else not item.call_id
        activity.search(call_id, item.arguments, server_side=hosted)
    elif kind == "tool_search_output":
        activity.search_result(item.call_id, search_output(item, context))
    elif kind == ROUTER_SEARCH:
        activity.search(call_id, Raw(encode({"query": item.query})), server_side=True)
        activity.search_result(call_id, search_output(item, context))
    elif kind.endswith("_call"):
        call = _call(item, kind, call_id)
        activity.call(call, scripted=item.scripted)
        if call.server_side:
            activity.call_result(call_id, call.failed)
    elif kind.endswith("_call_output"):  # such as a shell that runs in the provider's container
        activity.call_result(item.call_id, item.status == "failed" or None)
    elif kind == "mcp_list_tools":
        carry(item, context)
    else:
        activity.output()


def _call(item: Item, kind: str, call_id: str | None) -> Call:
    if kind in ("function_call", "custom_tool_call"):
        group = item.namespace if item.namespace != item.name else None
        return Call(member_name(group, named(item.name)), call_id, group or None)
    if kind == "mcp_call":
        name, failed = member_name(item.server_label, named(item.name)), bool(item.error) or item.status == "failed"
        return Call(name, call_id, item.server_label, failed, server_side=True)
    # Only a call that is answered apart has a `call_id`. A hosted tool's item holds its result too.
    return Call(kind.removesuffix("_call"), call_id, None, item.status == "failed" or None, not item.call_id)


def charge_fee(record: Record, kind: str | None, status: object, action: object) -> None:
    """Counts a hosted call that has a fee. Opening a page, or looking in one, has none."""
    if status == "failed":
        return
    if kind == "file_search_call":
        record.file_searches = (record.file_searches or 0) + 1
    elif kind == "web_search_call" and (not isinstance(action, dict) or action.get("type") in (None, "search")):
        record.web_searches = (record.web_searches or 0) + 1


def read_chat_calls(message: Item, activity: Activity) -> None:
    for call in message.tool_calls or ():
        target = call.function or call.custom
        activity.call(Call(named(target.name if target else None), call.id or None))
    if message.function_call:
        activity.call(Call(named(message.function_call.name)))


def read_usage(record: Record, usage: Usage) -> None:
    """Cached tokens are counted within the input. Those who serve other models in this shape add fields for them."""
    details = (usage.prompt_tokens_details if usage.is_chat else usage.input_tokens_details) or _NO_DETAILS
    reads = (usage.cache_read_input_tokens, usage.prompt_cache_hit_tokens, usage.cached_tokens, details.cached_tokens)
    read = max((count for count in reads if count is not None), default=None)
    written = usage.cache_creation_input_tokens or details.cache_write_tokens
    thought = usage.completion_tokens_details or usage.output_tokens_details or usage
    whole = usage.deferred_tools_details
    prompt: int | None
    if whole and whole.prompt_tokens:
        prompt, output, total = whole.prompt_tokens, whole.completion_tokens, whole.total_tokens
    elif usage.is_chat:
        prompt, output, total = usage.prompt_tokens, usage.completion_tokens, usage.total_tokens
    else:
        prompt, output, total = usage.input_tokens, usage.output_tokens, usage.total_tokens
    set_counts(record, Stated(prompt, read, written, output, thought.reasoning_tokens, total))
    if split := details.cache_write_tokens_details or details.cache_creation_token_details or usage.cache_creation:
        record.cache_write_long = split.ttl_12h_tokens or split.ephemeral_1h_input_tokens or 0


class ResponsesStream(Assembly):
    def take(self, event: Json) -> None:
        if whole := event.get("response"):
            if not self.responses or self.responses[-1].get("id") != whole.get("id"):
                self.start({"object": "response"})
            self.responses[-1].update(whole, output=whole.get("output") or list(self.parts.values()))
        elif event.get("type") in ("response.output_item.added", "response.output_item.done") and self.responses:
            self.parts[event.get("output_index", len(self.parts))] = event["item"]
            self.responses[-1]["output"] = list(self.parts.values())


class ChatStream(Assembly):
    def take(self, event: Json) -> None:
        if not self.responses:
            message: Json = {"role": "assistant", "tool_calls": []}
            self.start({"choices": [{"message": message}]})
            self.parts["text"] = {"pieces": self.gather(message, "content")}
        response = self.responses[-1]
        response.update((key, event[key]) for key in _OF_THE_WHOLE_CHAT if event.get(key))
        for choice in event.get("choices") or ():
            if choice.get("usage"):
                response["choices"][0]["usage"] = choice["usage"]
            if not choice.get("index"):
                self._take_delta(choice.get("delta") or {}, response["choices"][0]["message"])

    def _take_delta(self, delta: Json, message: Json) -> None:
        if isinstance(delta.get("content"), str):
            self.parts["text"]["pieces"].append(delta["content"])
        if (delta.get("function_call") or {}).get("name"):
            message["function_call"] = delta["function_call"]
        for piece in delta.get("tool_calls") or ():
            call = self.parts.get(piece.get("index"))
            # Some gateways number every call 0, and tell them apart by id alone.
            if call is None or (piece.get("id") and call.get("id") not in (None, piece["id"])):
                call = self.parts[piece.get("index")] = {}
                message["tool_calls"].append(call)
            if piece.get("id"):
                call["id"] = piece["id"]
            function = piece.get("function") or piece.get("custom") or {}
            if "function" not in call:
                call["function"] = {}
                call["pieces"] = self.gather(call["function"], "arguments")
            call["function"]["name"] = function.get("name") or call["function"].get("name")
            if isinstance(function.get("arguments"), str):
                call["pieces"].append(function["arguments"])
