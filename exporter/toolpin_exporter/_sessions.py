"""The session key: the one value derived from content. The collector derives the same key from a raw exchange."""

import hashlib
from itertools import dropwhile, takewhile
from typing import Any, NamedTuple

from toolpin_exporter._json import Json, child, kind, objects
from toolpin_exporter._turns import made_by_model, response_turn

_CALL_IDS = {
    "tool_use": "id",
    "server_tool_use": "id",
    "mcp_tool_use": "id",
    "function_call": "call_id",
    "custom_tool_call": "call_id",
    "tool_search_call": "call_id",
}


class Opening(NamedTuple):
    message: Json
    turn: list[Json]  # the first assistant turn; empty when the response is that turn

    def session_key(self, response: Json) -> str | None:
        text = "\n".join(_texts(self.message.get("content"))) + "\0" + _identify(self.turn or response_turn(response))
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32] if text != "\0" else None


def find_opening(request: Json) -> Opening | None:
    """How the conversation began, unless the provider keeps its history."""
    if request.get("previous_response_id") or request.get("conversation"):
        return None
    if child(request, "thread").get("previous_message_id"):
        return None
    history = request.get("messages", request.get("input"))
    history = [{"role": "user", "content": history}] if isinstance(history, str) else objects(history)
    rest = dropwhile(lambda message: message.get("role") != "user", history)
    first = next(rest, None)
    if first is None:
        return None
    if "messages" in request:
        turn = next(([message] for message in rest if message.get("role") == "assistant"), [])
    else:
        turn = list(takewhile(made_by_model, dropwhile(lambda item: not made_by_model(item), rest)))
    return Opening(first, turn)


def _identify(turn: list[Json]) -> str:
    """The id of the turn's first call, or its text if it calls nothing."""
    for item in turn:
        for block in (item, *objects(item.get("content"))):
            if call_id := block.get(_CALL_IDS.get(kind(block), "")) or child(block, "toolUse").get("toolUseId"):
                return str(call_id)
        for call in objects(item.get("tool_calls")):
            if call_id := call.get("id"):
                return str(call_id)
    return "".join(text for item in turn for text in _texts(item.get("content")))


def _texts(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    parts = [part for part in objects(content) if kind(part) in ("text", "input_text", "output_text", "")]
    return [part["text"] for part in parts if isinstance(part.get("text"), str)]
