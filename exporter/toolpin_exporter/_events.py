"""The events in a streamed response's bytes, each with the time at which it arrived."""

import base64
import json
import re
import struct
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from toolpin_exporter._json import EVENT, Json, decode

Chunks = Iterable[tuple[float, bytes]]  # milliseconds since the request began, and what arrived then
Events = Iterator[tuple[float, Json]]

# Nearly all events only add text. One that is written in some other way is decoded, so a miss costs only time.
_TEXT_EVENT = rb"""
    "type":\ ?"(?: content_block_(?:delta|stop) | ping
                  | response\.(?:\w+\.delta|content_part\.\w+|output_text\.done|in_progress) )"
  | "id":[^\[\n]*\[\{"index":\ ?\d+,\ ?"delta":\ ?\{
    (?: "content":\ ?STRING | "tool_calls":\ ?\[\{"index":\ ?\d+,\ ?"function":\ ?\{"arguments":\ ?STRING\}\}\] )
    \},\ ?(?:"logprobs":\ ?null,\ ?)?"finish_reason":\ ?null\}\]
""".replace(b"STRING", rb'"[^"\\]*(?:\\.[^"\\]*)*"')
_DATA = re.compile(rb"\ndata:")
_DATA_BUT_NOT_TEXT = re.compile(rb"\ndata:(?!\ ?\{(?:%b))" % _TEXT_EVENT, re.VERBOSE)
_AWS_EVENT_TYPE = re.compile(rb":event-type\x07\x00(.)(.+)", re.DOTALL)  # a string header: its length, then its text


def sse_events(chunks: Chunks, skim: Callable[[], bool]) -> Events:
    """Each event of these APIs is one `data:` line. While `skim()`, those that only add text are passed over."""
    times, parts = zip((0.0, b"\n"), *chunks, strict=True)
    body, ends = b"".join(parts), list(accumulate(map(len, parts)))
    end = 0
    while start := (_DATA_BUT_NOT_TEXT if skim() else _DATA).search(body, end):
        end = body.find(b"\n", start.end())
        end = len(body) if end < 0 else end
        if event := _event(body[start.end() : end]):
            yield times[bisect_left(ends, end)], event


def aws_events(chunks: Chunks) -> Events:
    """Bedrock frames: total and header lengths, a checksum, headers, a JSON payload, a checksum."""
    buffer = bytearray()
    for at, chunk in chunks:
        buffer += chunk
        while len(buffer) >= 12:
            size, header_size = struct.unpack_from(">II", buffer)
            if len(buffer) < size:
                break
            named = _AWS_EVENT_TYPE.search(bytes(buffer[12 : 12 + header_size]))
            payload = json.loads(buffer[12 + header_size : size - 4] or b"{}")
            del buffer[:size]
            if "bytes" in payload:  # InvokeModel wraps the model's own events
                yield at, _event(base64.b64decode(payload["bytes"]))
            else:
                yield at, {named[2][: named[1][0]].decode() if named else "error": payload}


def _event(data: bytes) -> Json:
    try:
        return decode(data, EVENT)
    except ValueError:  # [DONE], or a line cut short
        return {}
