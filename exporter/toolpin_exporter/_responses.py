"""Reads a response from the bytes that were copied, whether it is whole, streamed or compressed."""

import contextlib
from collections.abc import Iterator

from toolpin_exporter._bodies import cut_usage
from toolpin_exporter._capture import Capture
from toolpin_exporter._json import Json, decode
from toolpin_exporter._streams import Stream


def read_response(capture: Capture, with_text: bool) -> tuple[Json, Json]:
    """The response, and the measurements that only the exporter can take."""
    content_type, encoding = capture.header("content-type"), capture.header("content-encoding")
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


def _decompressed(capture: Capture, encoding: str) -> Iterator[tuple[float, bytes]]:
    """The library that negotiated the encoding decodes it, one chunk at a time, so that each keeps its time."""
    at = 0.0

    def arrivals() -> Iterator[bytes]:
        nonlocal at
        for at, chunk in capture.chunks:  # noqa: B007
            yield chunk

    with contextlib.suppress(Exception):  # a stream closed early has no proper end
        response = capture.response_class(200, headers={"content-encoding": encoding}, content=arrivals())
        for chunk in response.iter_bytes():
            yield at, chunk
