"""Anthropic's Messages API: its tools, content blocks, usage and stream."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

from msgspec import Raw
from msgspec.structs import replace

from toolpin_collector.readers.format import Json
from toolpin_collector.readers.token_counts import Stated, set_counts
from toolpin_collector.readers.tools import Tool, defined, named, objects, plain_tool
from toolpin_collector.readers.values import encode, parse
from toolpin_collector.readers.wire.activity import Activity
from toolpin_collector.readers.wire.assembly import Assembly
from toolpin_collector.readers.wire.context import Context
from toolpin_collector.readers.wire.shapes import Item, Request, Usage
from toolpin_collector.records import Call, Entry, Pass, Record, ToolResult

CARRIERS = frozenset({"tool_addition", "tool_removal", "compaction", "mcp_tool_listing"})
_SEARCH_CALLS = ("tool_search_tool", "openrouter:tool_search")
_PASS_KINDS = {None: "message", "fallback_message": "message", "advisor_message": "advisor"}
_PROMPT_FIELDS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_COUNTS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output")


def declared(tools: list[Json], _server: str = "") -> Iterator[Tool]:
    for tool in tools:
        yield from _toolset(tool) if tool.get("type") == "mcp_toolset" else (plain_tool(tool),)


def _toolset(tool: Json) -> Iterator[Tool]:
    server, configs = tool["mcp_server_name"], tool.get("configs") or {}
    default = {"enabled": True, "defer_loading": False} | _stated(tool.get("default_config"))
    members = objects(tool.get("tools"))
    if not members and default["enabled"]:
        yield Tool(Entry(server, "toolset", server=server, deferred=bool(default["defer_loading"])), None)
    for entry, definition in _listed(members or [{"name": name} for name in configs], server):
        config = default | _stated(configs.get(entry.member))
        if config["enabled"]:
            yield Tool(replace(entry, deferred=bool(config["defer_loading"])), definition)


def _stated(config: Json | None) -> Json:
    return {key: value for key, value in (config or {}).items() if value is not None}


def _listed(tools: list[Json], server: str) -> Iterator[Tool]:
    for tool in tools:
        yield defined(tool, name=_member_name(server, tool.get("name", "")), server=server, member=tool.get("name"))


def _member_name(server: str, name: str) -> str:
    return f"{server}_{name}"


def references(result: Item) -> list[str]:
    """The tools that a search result loads, whether the search ran on the server or in the application."""
    listed = result.content.tool_references if isinstance(result.content, Item) else result.blocks
    return [item.tool_name for item in listed or () if item.tool_name]


def carry(block: Item, context: Context) -> None:
    """Reads one of the `CARRIERS`, which change the tools in the middle of a conversation."""
    if block.type == "mcp_tool_listing":
        context.supply(block.tools, _listed, block.mcp_server_name or "")
    elif block.type == "compaction":
        for change in block.tool_changes or ():
            carry(change, context)
    elif block.tool and (definition := block.tool.get("definition")):
        context.add(Raw(encode([definition])), declared)
    elif block.tool:
        server, member = block.tool.get("server_name"), block.tool.get("name")
        name = _member_name(server, member) if server and member else member or server
        if block.type == "tool_addition":
            context.load([name])
        else:
            context.loaded.pop(name, None)


def read_block(block: Item, activity: Activity, context: Context) -> None:
    kind = block.type or ""
    if kind == "server_tool_use" and (block.name or "").startswith(_SEARCH_CALLS):
        activity.search(block.id, block.input, server_side=True)
    elif kind.endswith("tool_use"):
        activity.call(_call(block), scripted=block.scripted)
    elif kind == "tool_search_tool_result":
        activity.search_result(block.tool_use_id, references(block))
    elif kind.endswith("tool_result"):
        content_type = block.content.type if isinstance(block.content, Item) else None
        activity.call_result(block.tool_use_id, bool(block.is_error) or (content_type or "").endswith("_error"))
    elif kind not in CARRIERS:
        activity.output()
    elif kind != "compaction":
        carry(block, context)


def _call(block: Item) -> Call:
    name = block.toolset_name or named(block.name)  # a client toolset is deferred whole, so it counts as one tool
    if block.server_name:
        name = _member_name(block.server_name, name)
    elif block.type == "server_tool_use" and name.endswith("_code_execution"):
        name = "code_execution"
    return Call(name, block.id or None, block.server_name, server_side=block.type != "tool_use")


def tool_result(block: Item, call: Item | None) -> ToolResult:
    failed = None if block.status == "running" else bool(block.is_error) or block.status == "failed"
    name = _call(call).name if call else None
    return ToolResult(block.tool_use_id or None, name, failed=failed, found=references(block) or None)


def cache_scope(request: Request, tools_marked: bool) -> Literal["none", "prefix", "conversation"]:
    if request.cache_control or any(_markers(request.messages)):
        return "conversation"
    return "prefix" if tools_marked or any(_markers(request.system)) else "none"


def cache_ttl(request: Request) -> object:
    """That of the last marker. Longer lifetimes must come first, so if it is long they all are."""
    markers = chain(_markers(request.messages), _markers(request.system), _tool_markers(request.tools))
    last = request.cache_control or next(markers, None)
    return last.get("ttl") if isinstance(last, dict) else None


def _tool_markers(tools: Raw) -> Iterator[object]:
    text = bytes(tools)
    listed = parse(text) if b'"cache_control"' in text else None  # parsing the list costs more than all else here
    for tool in reversed(listed) if isinstance(listed, list) else ():
        if isinstance(tool, dict) and tool.get("cache_control"):
            yield tool["cache_control"]


def _markers(content: object) -> Iterator[object]:
    """The last first."""
    for block in reversed(content) if isinstance(content, list) else ():
        if block.cache_control:
            yield block.cache_control
        if isinstance(block.content, list):
            yield from _markers(block.content)


def read_usage(record: Record, usage: Usage, first_pass: Usage | None) -> None:
    """Cached tokens are counted apart from the input."""
    if first_pass and _has_lost_input(usage, first_pass):
        usage = replace(usage, **{name: getattr(first_pass, name) for name in _PROMPT_FIELDS})
    passes = _passes(usage, record.model) if usage.iterations else [_pass(usage)]
    if len(passes) > 1 or passes[0].kind != "message":
        record.passes = passes
        for name in _COUNTS:
            setattr(record, name, _total(getattr(each, name) for each in passes))
    else:
        read, written = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
        output, total = usage.output_tokens, usage.total_tokens
        set_counts(record, Stated(usage.input_tokens, read, written, output, total=total, cache_apart=True))
        record.cache_write_long = passes[0].cache_write_long
    if record.passes or first_pass:
        first = next((each for each in record.passes if each.kind == "message"), first_pass and _pass(first_pass))
        if first and 0 < _prompt(first) < _prompt(record):
            record.first_pass = _prompt(first)


def _has_lost_input(usage: Usage, start: Usage) -> bool:
    """Some gateways end a stream with zeros for the input counts that its start gave."""
    return not usage.input_tokens and all(getattr(usage, name) in (0, getattr(start, name)) for name in _PROMPT_FIELDS)


def _passes(usage: Usage, model: str | None) -> list[Pass]:
    """The response's own totals leave out advisors, compaction and the attempts before a fallback."""
    iterations = usage.iterations or []
    if "fallback_message" in [each.type for each in iterations]:
        # An attempt that was declined before any output is free, but for a few kinds of refusal.
        iterations = [each for each in iterations if each.output_tokens or each.type != "message"]
    passes, whole = [_pass(each, model) for each in iterations], _pass(usage)
    own = [each for each in passes if each.kind == "message"]
    prompt = _prompt(whole)
    if sum(map(_prompt, passes)) < prompt or (prompt and not own):  # the list is incomplete
        return [*(each for each in passes if each.kind != "message"), whole]
    if len(own) == 1:
        own[0].output = whole.output if own[0].output is None else own[0].output
    if all(each.cache_write_long is None for each in own) and (left := whole.cache_write_long) is not None:
        for each in own:  # only the totals have the lifetimes, and long-lived entries come first in a prompt
            each.cache_write_long = min(left, each.cache_write or 0)
            left -= each.cache_write_long
    return passes


def _pass(usage: Usage, own_model: str | None = None) -> Pass:
    return Pass(
        _PASS_KINDS.get(usage.type) or usage.type or "message",
        None if usage.model == own_model else usage.model or None,
        usage.input_tokens,
        usage.cache_read_input_tokens,
        usage.cache_creation_input_tokens,
        usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else None,
        usage.output_tokens,
    )


def _prompt(counts: Pass | Record) -> int:
    return (counts.uncached or 0) + (counts.cache_read or 0) + (counts.cache_write or 0)


def _total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


class MessagesStream(Assembly):
    def take(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "message_start":
            self._start_message(event["message"])
        elif not self.responses:
            return
        elif kind == "content_block_start":
            block = dict(event["content_block"])
            self.responses[-1]["content"].append(block)
            key = "text" if block.get("type") == "text" else "partial_json"
            self.parts[event.get("index")] = {"pieces": self.gather(block, key, block.get("text") or "")}
        elif kind == "content_block_delta" and (part := self.parts.get(event.get("index"))):
            part["pieces"].append(event["delta"].get("text") or event["delta"].get("partial_json") or "")
        elif kind == "message_delta":
            message = self.responses[-1]
            message["stop_reason"] = (event.get("delta") or {}).get("stop_reason") or message.get("stop_reason")
            # The counts are cumulative, so they replace those of the start.
            message["usage"].update((key, n) for key, n in (event.get("usage") or {}).items() if n is not None)

    def _start_message(self, message: Json) -> None:
        if self.responses and message.get("id") and self.responses[-1].get("id") == message["id"]:
            return
        usage = message.get("usage") or {}
        # Until `message_delta` the output count is a placeholder.
        final = usage if message.get("stop_reason") else usage | {"output_tokens": None}
        content = list(message.get("content") or ())
        self.start(message | {"content": content, "usage": dict(final), "first_pass_usage": usage})

    def finish(self) -> list[Json]:
        for message in super().finish():
            for block in message.get("content", ()):
                if arguments := block.pop("partial_json", None):
                    block["input"] = _arguments(arguments) or block.get("input")
        return self.responses


def _arguments(text: str) -> object:
    try:
        return parse(text)
    except json.JSONDecodeError:
        return None  # a call that the token limit cut short
