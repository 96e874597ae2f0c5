"""One exchange as it was copied on the application's thread, and the line that the background makes of it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, Literal

import msgspec

from toolpin_exporter._bodies import cache_scope, cut_request, cut_response, cut_usage, error_fields
from toolpin_exporter._json import Json, decode, objects
from toolpin_exporter._sessions import session_key
from toolpin_exporter._streams import Stream, aws_events, sse_events
from toolpin_exporter._tools import Catalog, Catalogs

_REQUEST_START = b'{"request":{'


@dataclass(slots=True, repr=False)
class Capture:
    request: bytes
    agent: str | None
    session: str | None
    keep_queries: bool
    timestamp: float = 0.0
    latency_ms: float | None = None
    status: int = 200
    model: str | None = None  # where the path names it and the body does not
    platform: str | None = None
    framing: Literal["json", "sse", "aws"] = "json"
    chunks: list[tuple[float, bytes]] = field(default_factory=list)
    timed: bool = True
    compression: tuple[Any, str] | None = None  # the HTTP library's Response class, and the Content-Encoding

    def size(self) -> int:
        return len(self.request) + sum(len(chunk) for _, chunk in self.chunks)


@dataclass(slots=True)
class Line:
    """An exchange-log entry that is safe to leave the process."""

    number: int
    json: bytes
    catalog: Catalog | None
    size: int
    repeat: bool = False  # stored already, and sent again only to carry its catalog

    def with_tools(self) -> bytes:
        assert self.catalog
        rest = self.json[len(_REQUEST_START) :]
        return b"".join([_REQUEST_START, b'"tools":', self.catalog.json, b"" if rest[:1] == b"}" else b",", rest])


def make_line(number: int, capture: Capture, catalogs: Catalogs) -> Line:
    request = decode(capture.request)
    if capture.model:
        request.setdefault("model", capture.model)
    response, measured = _read_response(capture)
    if not (request.keys() & {"messages", "input", "tools"} or response.keys() & {"content", "choices", "object"}):
        raise ValueError("not a Messages, Responses or Chat Completions exchange")
    # A Responses request that uses a stored prompt lists no tools, but the response echoes them.
    catalog = catalogs.get(request.get("tools")) or catalogs.get(response.get("tools"))
    entry = {
        "request": cut_request(request, capture.keep_queries),
        "response": cut_response(response, capture.keep_queries) or None,
        "agent": capture.agent,
        "session": capture.session,
        "session_key": None if capture.session else session_key(request, response),
        "timestamp": datetime.fromtimestamp(capture.timestamp, timezone.utc),
        "status": capture.status,
        "platform": capture.platform,
        "tools_digest": catalog.digest if catalog else None,
        **measured,
    }
    if _is_anthropic(request, response, catalog):
        entry["cache_scope"] = cache_scope(request, bool(catalog and catalog.has_cache_marker))
    if capture.status >= 400 or response.get("error"):
        entry |= error_fields(response)
    encoded = msgspec.json.encode({key: value for key, value in entry.items() if value is not None})
    return Line(number, encoded, catalog, len(encoded) + catalogs.claim_bytes())


def _read_response(capture: Capture) -> tuple[Json, Json]:
    """The response, and the measurements that only the exporter can take."""
    chunks = _decompressed(capture) if capture.compression else capture.chunks
    latency_ms = None if capture.latency_ms is None else round(capture.latency_ms, 1)
    if capture.framing == "json":
        try:
            response = decode(b"".join([chunk for _, chunk in chunks]))
        except ValueError:  # a gateway's error page, or a body that was never read
            return {}, {"latency_ms": latency_ms if capture.status >= 400 else None}
        running = response.get("status") in ("queued", "in_progress")
        return response, {"latency_ms": None if running else latency_ms}
    stream = Stream(aws_events(chunks) if capture.framing == "aws" else sse_events(chunks))
    measured = {
        "latency_ms": latency_ms if stream.complete else None,
        "first_pass_usage": cut_usage(stream.first_pass_usage) or None,
    }
    if capture.timed and stream.ttft_ms is not None:
        return stream.response, measured | {"ttft_ms": round(stream.ttft_ms, 1), "search_ms": stream.search_ms or None}
    return stream.response, measured


def _decompressed(capture: Capture) -> Iterator[tuple[float, bytes]]:
    """Decoded by the library that negotiated the encoding, a chunk at a time, so that each keeps its time."""
    assert capture.compression
    response_class, encoding = capture.compression
    at = 0.0

    def arrivals() -> Iterator[bytes]:
        nonlocal at
        for at, chunk in capture.chunks:  # noqa: B007
            yield chunk

    with contextlib.suppress(Exception):  # a stream closed early has no proper end
        for chunk in response_class(200, headers={"content-encoding": encoding}, content=arrivals()).iter_bytes():
            yield at, chunk


def _is_anthropic(request: Json, response: Json, catalog: Catalog | None) -> bool:
    if "messages" not in request or "choices" in response or (catalog and catalog.in_chat_shape):
        return False
    return "type" in response or bool(objects(request.get("system")))
