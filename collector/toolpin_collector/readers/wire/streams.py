"""A stream of events, assembled into responses by its provider's module."""

import json
from collections.abc import Iterator

from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.values import parse
from toolpin_collector.readers.wire import anthropic, bedrock, gemini, openai
from toolpin_collector.readers.wire.assembly import Assembly


def assemble(stream: str | list[Json]) -> list[Json]:
    """One response for each message in the stream."""
    assemblies: dict[type[Assembly], Assembly] = {}
    kind: type[Assembly] = anthropic.MessagesStream
    for event in _events(stream) if isinstance(stream, str) else stream:
        gemini.refuse_event(event)
        kind = _kind_of(event) or kind
        assembly = assemblies.get(kind) or assemblies.setdefault(kind, kind())
        if "choices" not in event and (event.get("type") == "error" or event.get("error")):
            assembly.fail(event.get("error") or event)
        else:
            assembly.take(event)
    return [response for assembly in assemblies.values() for response in assembly.finish()]


def _kind_of(event: Json) -> type[Assembly] | None:
    kind = event.get("type") or ""
    if kind == "message_start":
        return anthropic.MessagesStream
    if kind.startswith("response."):
        return openai.ResponsesStream
    if "choices" in event:
        return openai.ChatStream
    return bedrock.ConverseStream if not kind and bedrock.is_event(event) else None


def _events(stream: str) -> Iterator[Json]:
    lines = [line.removeprefix("data:").strip() for line in stream.split("\n") if line.startswith(("data:", "{"))]
    for number, line in enumerate(lines, 1):
        try:
            if line.startswith("{"):
                yield parse(line)
        except json.JSONDecodeError:
            if number < len(lines):  # the last one is cut wherever the connection closed
                raise Unreadable(f"event {number} of `response_sse` is not valid JSON") from None
