"""Calls, searches and the session, from messages that a convention has rewritten in its own shape."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from toolpin_collector.readers.bridged import Bridges, add_bridged
from toolpin_collector.readers.format import Json
from toolpin_collector.readers.otlp.attributes import flattened, mapping, mappings, structured, text
from toolpin_collector.readers.otlp.catalogs import CLIENT_SEARCH_TOOLS, HOSTED_SEARCH_TOOLS
from toolpin_collector.readers.tools import ToolList
from toolpin_collector.readers.values import query_in
from toolpin_collector.readers.wire.history import session_key
from toolpin_collector.readers.wire.shapes import ChatCall, Item, Request
from toolpin_collector.readers.wire.tool_lists import declared
from toolpin_collector.records import Call, Record, Search, ToolResult

_REDACTED = "__REDACTED__"
_MAX_DEPTH = 5


class Use(NamedTuple):
    name: str | None
    id: str | None
    arguments: Any


class Message(NamedTuple):
    role: str | None
    text: str
    uses: list[Use]
    results: dict[str | None, Any]


def read_messages(
    attributes: Json, record: Record, keep_queries: bool, search_tools: Collection[str], bridges: Bridges
) -> bool:
    """False if the span does not hold the model's reply. `search_tools` are those that its tool list marks as such."""
    history, reply = _conversation(attributes)
    if not reply and (calls := mappings(attributes.get("ai.response.toolCalls"))):
        uses = [Use(text(call, "toolName"), text(call, "toolCallId"), None) for call in calls]
        reply = [Message("assistant", "", uses, {})]
    if reply and not reply[0].uses:  # LiteLLM lists the calls of a Responses reply as if each were a choice
        choices = flattened(attributes, "gen_ai.completion")
        reply[0].uses.extend(Use(name, None, None) for each in choices if (name := text(each, "function_call.name")))
    for message in reply:
        for use in message.uses:
            if use.name and bridges.lists(use.name):  # its search may have the name of a provider's
                record.calls.append(Call(use.name, use.id))
            else:
                _add_use(record, use, message.results, keep_queries, search_tools)
            add_bridged(record, bridges.call(use.name or "", use.id, use.arguments))
    asked = next(
        ({use.id: use.name for use in each.uses} for each in reversed(history) if each.role == "assistant"), {}
    )
    for message in reversed(history):
        if message.role == "assistant":
            break
        found = ((call, _references(result)) for call, result in message.results.items())
        record.tool_results += [ToolResult(call, found=names) for call, names in found if call and names]
        for call, result in message.results.items():
            add_bridged(record, bridges.result(asked.get(call), call, result))
    record.session_key = None if record.session else _session_key(history, reply)
    return bool(reply)


def restated_session_key(attributes: Json) -> str | None:
    return _session_key(*_conversation(attributes))


def _conversation(attributes: Json) -> tuple[list[Message], list[Message]]:
    history = _messages(attributes, "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
    return history, _messages(attributes, "gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")[:1]


def _session_key(history: list[Message], reply: list[Message]) -> str | None:
    if not any(message.role == "user" and message.text not in ("", _REDACTED) for message in history):
        return None
    items = [_as_item(message) for message in history]
    return session_key(Request(messages=items), items, [_as_item(message) for message in reply])


def _add_use(
    record: Record, use: Use, results: dict[str | None, Any], keep_queries: bool, search_tools: Collection[str]
) -> None:
    # A search that the application runs under a name of its own stays a call, as it is on the wire.
    if use.name in (*HOSTED_SEARCH_TOOLS, *CLIENT_SEARCH_TOOLS) or (use.name in search_tools and use.id in results):
        arguments, result = mapping(use.arguments), structured(results.get(use.id))
        query = query_in(arguments.get("arguments", arguments)) if keep_queries else None
        hosted = use.name in HOSTED_SEARCH_TOOLS or use.id in results
        hosted &= not (use.id or "").startswith(("call_", "toolu_"))
        record.searches.append(Search(hosted, use.id, _found(result), query))
    elif use.name:
        record.calls.append(Call(use.name, use.id))


def _found(result: Any) -> list[str] | None:
    """The tools in the result of what is known to be a search."""
    if isinstance(result, dict) and isinstance(result.get("tools"), list):
        return ToolList.of(declared(mappings(result["tools"]))).callable_names
    return [] if result == [] else _references(result)


def _references(result: Any) -> list[str] | None:
    """The tools that a search result names, or None if this is no search result."""
    if isinstance(result, str):
        result = structured(result) if "tool_reference" in result or "discovered_tools" in result else None
    if isinstance(result, dict) and isinstance(result.get("discovered_tools"), list):  # pydantic-ai's
        return [name for tool in mappings(result["discovered_tools"]) if (name := text(tool, "name"))]
    parts = list(_objects(result, _MAX_DEPTH))
    references = (part for part in parts if part.get("type") == "tool_reference")
    names = [name for part in references if (name := text(part, "tool_name", "toolName"))]
    return names if names or any(part.get("tool_references") == [] for part in parts) else None


def _objects(value: Any, depth: int) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    if depth and isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _objects(child, depth - 1)


def _as_item(message: Message) -> Item:
    return Item(role=message.role, content=message.text, tool_calls=[ChatCall(use.id) for use in message.uses])


def _messages(attributes: Json, genai: str, openinference: str, openllmetry: str) -> list[Message]:
    return (
        [_from_parts(message) for message in mappings(attributes.get(genai))]
        or [_from_openinference(message) for message in flattened(attributes, openinference)]
        or [_from_openllmetry(message) for message in flattened(attributes, openllmetry)]
    )


def _from_parts(message: Json) -> Message:
    texts, uses, results = [], [], {}
    for part in mappings(message.get("parts")):
        kind = part.get("type")
        if kind == "text":
            texts.append(text(part, "content") or "")
        elif kind in ("tool_call", "server_tool_call"):
            uses.append(Use(text(part, "name"), text(part, "id"), part.get("arguments") or part.get(kind)))
        elif kind in ("tool_call_response", "server_tool_call_response"):
            results[text(part, "id")] = next((part[key] for key in ("response", "result", kind) if key in part), None)
    for call in mappings(message.get("tool_calls")):  # LiteLLM keeps them as Chat Completions does
        function = mapping(call.get("function"))
        uses.append(Use(text(function, "name"), text(call, "id"), function.get("arguments")))
    return Message(text(message, "role"), "\n".join(texts), uses, results)


def _from_openinference(message: Json) -> Message:
    texts = [text(part, "message_content.text") for part in flattened(message, "message.contents")]
    content = text(message, "message.content") or "\n".join(filter(None, texts))
    uses = [
        Use(text(call, "tool_call.function.name"), text(call, "tool_call.id"), call.get("tool_call.function.arguments"))
        for call in flattened(message, "message.tool_calls")
    ]
    return Message(text(message, "message.role"), content, uses, {text(message, "message.tool_call_id"): content})


def _from_openllmetry(message: Json) -> Message:
    calls = flattened(message, "tool_calls")
    uses = [Use(text(call, "name"), text(call, "id"), call.get("arguments")) for call in calls]
    content = text(message, "content") or ""
    return Message(text(message, "role"), content, uses, {text(message, "tool_call_id"): content})


def chosen_calls(choice: Any) -> list[ToolResult]:
    """The calls in the body of a `gen_ai.choice` event, which older instrumentations log beside the span."""
    body = mapping(choice)
    calls = mappings(mapping(body.get("message")).get("tool_calls") or body.get("tool_calls"))
    return [
        ToolResult(text(call, "id"), name) for call in calls if (name := text(mapping(call.get("function")), "name"))
    ]
