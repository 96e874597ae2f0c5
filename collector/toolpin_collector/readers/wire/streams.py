"""Server-sent events, assembled into the responses that the same requests would have had without streaming."""

import json
from collections.abc import Iterator

from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.values import parse


def assemble(stream: str | list[Json]) -> list[Json]:
    """One response for each message in the stream."""
    assembly = _Assembly()
    for event in _events(stream) if isinstance(stream, str) else stream:
        assembly.take(event)
    return assembly.finish()


def _events(stream: str) -> Iterator[Json]:
    lines = [line.removeprefix("data:").strip() for line in stream.split("\n") if line.startswith(("data:", "{"))]
    for number, line in enumerate(lines, 1):
        try:
            if line.startswith("{"):
                yield parse(line)
        except json.JSONDecodeError:
            if number < len(lines):  # the last one is cut wherever the connection closed
                raise Unreadable(f"event {number} of `response_sse` is not valid JSON") from None


class _Assembly:
    def __init__(self) -> None:
        self._responses: list[Json] = []
        self._parts: dict[object, Json] = {}  # the current response's blocks, items or calls, by index
        self._pieces: list[tuple[Json, str, list[str]]] = []  # text that arrives in pieces, and where it belongs

    def take(self, event: Json) -> None:
        kind = event.get("type") or ""
        if kind == "message_start":
            self._start_message(event["message"])
        elif kind.startswith("response."):
            self._take_responses(kind, event)
        elif "choices" in event:
            self._take_chat(event)
        elif kind == "error" or event.get("error"):
            (self._responses[-1] if self._responses else self._start({}))["error"] = event.get("error") or event
        elif self._responses:
            self._take_messages(kind, event)

    def finish(self) -> list[Json]:
        for owner, key, pieces in self._pieces:
            text = "".join(pieces)
            owner[key] = _arguments(text) or owner.get(key) if key == "input" else text
        return self._responses

    def _start(self, response: Json) -> Json:
        self._responses.append(response)
        self._parts = {}
        return response

    def _gather(self, owner: Json, key: str, first: str) -> list[str]:
        self._pieces.append((owner, key, [first]))
        return self._pieces[-1][2]

    def _start_message(self, message: Json) -> None:
        if self._responses and message.get("id") and self._responses[-1].get("id") == message["id"]:
            return
        usage = message.get("usage") or {}
        # Until `message_delta` the output count is a placeholder.
        final = usage if message.get("stop_reason") else usage | {"output_tokens": None}
        content = list(message.get("content") or ())
        self._start(message | {"content": content, "usage": dict(final), "first_pass_usage": usage})

    def _take_messages(self, kind: str, event: Json) -> None:
        message = self._responses[-1]
        if kind == "content_block_start":
            block = dict(event["content_block"])
            message["content"].append(block)
            key = "text" if block.get("type") == "text" else "input"
            self._parts[event.get("index")] = {"pieces": self._gather(block, key, block.get("text") or "")}
        elif kind == "content_block_delta" and (part := self._parts.get(event.get("index"))):
            part["pieces"].append(event["delta"].get("text") or event["delta"].get("partial_json") or "")
        elif kind == "message_delta":
            # The counts are cumulative, so they replace those of the start.
            message["usage"].update((key, n) for key, n in (event.get("usage") or {}).items() if n is not None)

    def _take_responses(self, kind: str, event: Json) -> None:
        if whole := event.get("response"):
            if not self._responses or self._responses[-1].get("id") != whole.get("id"):
                self._start({"object": "response"})
            self._responses[-1].update(whole, output=whole.get("output") or list(self._parts.values()))
        elif kind in ("response.output_item.added", "response.output_item.done") and self._responses:
            self._parts[event.get("output_index", len(self._parts))] = event["item"]
            self._responses[-1]["output"] = list(self._parts.values())

    def _take_chat(self, chunk: Json) -> None:
        if not self._responses:
            message: Json = {"role": "assistant", "tool_calls": []}
            self._start({"choices": [{"message": message}]})
            self._parts["text"] = {"pieces": self._gather(message, "content", "")}
        response = self._responses[-1]
        response.update((key, chunk[key]) for key in ("id", "model", "created", "usage", "error") if chunk.get(key))
        for choice in chunk["choices"] or ():
            if not choice.get("index"):
                self._take_chat_delta(choice.get("delta") or {}, response["choices"][0]["message"])

    def _take_chat_delta(self, delta: Json, message: Json) -> None:
        if isinstance(delta.get("content"), str):
            self._parts["text"]["pieces"].append(delta["content"])
        if (delta.get("function_call") or {}).get("name"):
            message["function_call"] = delta["function_call"]
        for piece in delta.get("tool_calls") or ():
            call = self._parts.get(piece.get("index"))
            # Some gateways number every call 0, and tell them apart by id alone.
            if call is None or (piece.get("id") and call.get("id") not in (None, piece["id"])):
                call = self._parts[piece.get("index")] = {}
                message["tool_calls"].append(call)
            if piece.get("id"):
                call["id"] = piece["id"]
            if name := (piece.get("function") or piece.get("custom") or {}).get("name"):
                call["function"] = {"name": name}


def _arguments(text: str) -> object:
    try:
        return parse(text) if text else None
    except json.JSONDecodeError:
        return None  # a call that the token limit cut short
