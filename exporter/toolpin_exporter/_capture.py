"""One exchange as it was copied on the application's thread, and the line that the background makes of it."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

import msgspec

from toolpin_exporter._bodies import cache_fields, cut_request, cut_response, cut_usage
from toolpin_exporter._bridges import read_bridged
from toolpin_exporter._catalogs import Catalog, Catalogs
from toolpin_exporter._errors import error_fields
from toolpin_exporter._json import Json, child, decode
from toolpin_exporter._origins import Origin
from toolpin_exporter._sessions import find_opening
from toolpin_exporter._streams import Stream

_MODEL_OBJECTS = (None, "response", "chat.completion", "error")
_REQUEST_SIGNS = frozenset({"messages", "input", "tools", "previous_response_id"})
_RESPONSE_SIGNS = frozenset({"content", "choices", "output", "object", "error"})
_REQUEST_START = b'{"request":{'


@dataclass(slots=True, repr=False)
class Capture:
    request: bytes
    agent: str | None
    session: str | None
    keep_queries: bool
    labels: Mapping[str, str] | None = None
    framework: str | None = None
    success: bool | None = None  # makes it a session's outcome, and not an exchange
    timestamp: float = 0.0
    latency_ms: float | None = None
    status: int = 200
    named_by_path: Mapping[str, str] | None = None  # the model, where the body leaves it out
    platform: str | None = None
    headers: Mapping[str, str] | None = None  # of the response: they say how the chunks are framed and compressed
    chunks: list[tuple[float, bytes]] = field(default_factory=list)
    timed: bool = True
    response_class: Any = None  # of the HTTP library, where the chunks are still as it received them


@dataclass(slots=True)
class Line:
    """An exchange-log entry that is safe to leave the process."""

    number: int
    json: bytes
    catalog: Catalog | None
    origin: Origin | None = None  # of a request that has tools
    repeat: bool = False  # stored already, and sent again only to carry its catalog

    def with_tools(self) -> bytes:
        assert self.catalog
        rest = self.json[len(_REQUEST_START) :]
        return b"".join([_REQUEST_START, b'"tools":', self.catalog.json, b"" if rest[:1] == b"}" else b",", rest])


def make_line(number: int, capture: Capture, catalogs: Catalogs) -> Line:
    if capture.success is not None:
        return Line(number, _encode(capture, {"outcome": {"success": capture.success}}), None)
    request, catalog = catalogs.read_request(capture.request)
    if capture.named_by_path:
        request = {**capture.named_by_path, **request}
    opening = None if capture.session else find_opening(request)
    with_text = capture.keep_queries or bool(opening and not opening.turn) or bool(catalog and catalog.bridges)
    response, measured = _read_response(capture, with_text)
    if capture.platform == "bedrock" or "ResponseMetadata" in response:
        response["request_id"] = _header(capture, "x-amzn-requestid") or child(response, "ResponseMetadata").get(
            "RequestId"
        )
    if not _is_model_call(request, response):
        raise ValueError("not a model call")
    # A Responses request that uses a stored prompt lists no tools, but the response echoes them.
    catalog = catalog or catalogs.get(response.get("tools"))
    entry = {
        "request": cut_request(request, capture.keep_queries),
        "response": cut_response(response, capture.keep_queries) or None,
        "session_key": opening.session_key(response) if opening else None,
        "status": capture.status,
        "platform": capture.platform,
        "framework": capture.framework,
        "tools_digest": catalog.digest if catalog else None,
        **measured,
    }
    if catalog and catalog.bridges:
        entry["bridged"] = read_bridged(request, response, catalog.bridges, capture.keep_queries) or None
    if _is_anthropic(request, response, catalog):
        entry |= cache_fields(request, catalog.cache_marker if catalog else None)
    if capture.status >= 400 or response.get("error"):
        entry |= error_fields(response)
    return Line(number, _encode(capture, entry), catalog, _origin(capture, entry) if catalog else None)


def _origin(capture: Capture, entry: Json) -> Origin:
    request, response = child(entry, "request"), child(entry, "response")
    models = (request.get("model") or request.get("modelId"), response.get("model"))
    asked_for, answered_by = (each if isinstance(each, str) else None for each in models)
    return Origin(capture.agent, (capture.labels or {}).get("environment"), asked_for, answered_by)


def _encode(capture: Capture, entry: Json) -> bytes:
    entry |= {
        "agent": capture.agent,
        "session": capture.session,
        "labels": capture.labels or None,
        "timestamp": datetime.fromtimestamp(capture.timestamp, timezone.utc),
    }
    return msgspec.json.encode({key: value for key, value in entry.items() if value is not None})


def _read_response(capture: Capture, with_text: bool) -> tuple[Json, Json]:
    """The response, and the measurements that only the exporter can take."""
    content_type, encoding = _header(capture, "content-type"), _header(capture, "content-encoding")
    chunks = _decompressed(capture, encoding) if encoding and capture.response_class else capture.chunks
    aws = content_type.startswith("application/vnd.amazon.eventstream")
    latency_ms = None if capture.latency_ms is None else round(capture.latency_ms, 1)
    if not aws and not content_type.startswith("text/event-stream"):
        try:
            response = decode(b"".join([chunk for _, chunk in chunks]))
        except ValueError:  # a gateway's error page, or a body that was never read
            return {}, {"latency_ms": latency_ms if capture.status >= 400 else None}
        running = response.get("status") in ("queued", "in_progress")
        return response, {"latency_ms": None if running else latency_ms}
    stream = Stream(chunks, aws, with_text)
    measured = {
        "latency_ms": latency_ms if stream.complete else None,
        "first_pass_usage": cut_usage(stream.first_pass_usage) or None,
    }
    if capture.timed and stream.ttft_ms is not None:
        return stream.response, measured | {"ttft_ms": round(stream.ttft_ms, 1), "search_ms": stream.search_ms or None}
    return stream.response, measured


def _header(capture: Capture, name: str) -> str:
    return "" if capture.headers is None else capture.headers.get(name, "")


def _decompressed(capture: Capture, encoding: str) -> Iterator[tuple[float, bytes]]:
    """Decoded by the library that negotiated the encoding, a chunk at a time, so that each keeps its time."""
    at = 0.0

    def arrivals() -> Iterator[bytes]:
        nonlocal at
        for at, chunk in capture.chunks:  # noqa: B007
            yield chunk

    with contextlib.suppress(Exception):  # a stream closed early has no proper end
        response = capture.response_class(200, headers={"content-encoding": encoding}, content=arrivals())
        for chunk in response.iter_bytes():
            yield at, chunk


def _is_model_call(request: Json, response: Json) -> bool:
    """record() may be given anything, such as a token count or an embedding."""
    if "input_tokens" in response or response.get("object") not in _MODEL_OBJECTS:
        return False
    return bool(request.keys() & _REQUEST_SIGNS or response.keys() & _RESPONSE_SIGNS)


def _is_anthropic(request: Json, response: Json, catalog: Catalog | None) -> bool:
    if not request.get("messages") or "modelId" in request or "choices" in response or "output" in response:
        return False
    if catalog and catalog.in_chat_shape:
        return False
    return "type" in response or "system" in request or "claude" in str(request.get("model"))
