"""Receiving and inflating request bodies within the limits."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import numpy as np
from starlette.requests import ClientDisconnect, Request

from toolpin_collector.ingest import limits
from toolpin_collector.ingest.limits import MIB, Refusal, overloaded, too_many

_GZIP_MAGIC = b"\x1f\x8b"


class Uploads:
    """Bounds the bodies that are in memory at once. Only the event loop uses it, so it needs no lock."""

    def __init__(self) -> None:
        self.open_requests = 0
        self._open_bytes = 0

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[bytes]:
        _check_headers(request)
        if self.open_requests >= limits.MAX_OPEN_REQUESTS:
            raise overloaded(f"{limits.MAX_OPEN_REQUESTS} requests at once")
        received = io.BytesIO()
        self.open_requests += 1
        try:
            await self._receive(request, received)
            yield received.getvalue()
        finally:
            self.open_requests -= 1
            self._open_bytes -= received.tell()

    async def _receive(self, request: Request, received: io.BytesIO) -> None:
        try:
            async with asyncio.timeout(limits.MAX_UPLOAD_SECONDS):
                async for chunk in request.stream():
                    self._open_bytes += received.write(chunk)
                    _check_size(received.tell())
                    if self._open_bytes > limits.MAX_OPEN_BYTES:
                        raise overloaded(f"{limits.MAX_OPEN_BYTES // MIB} MiB of bodies at once")
        except (TimeoutError, ClientDisconnect):
            raise Refusal(408, f"The whole body must arrive within {limits.MAX_UPLOAD_SECONDS} seconds.") from None


def inflate(body: bytes, most_objects: int) -> bytes:
    """Tells gzip by its content, because a .gz file is often posted as it is, with no Content-Encoding."""
    if not body.startswith(_GZIP_MAGIC):
        if len(body) > most_objects:
            _check_objects(_count_objects(body), most_objects)
        return body
    inflated, objects = io.BytesIO(), 0
    try:
        with gzip.open(io.BytesIO(body)) as file:
            while piece := file.read(MIB):
                inflated.write(piece)
                objects += _count_objects(piece)
                if inflated.tell() > limits.MAX_INFLATED_BYTES:
                    raise too_many(limits.MAX_INFLATED_BYTES // MIB, "MiB after decompression")
                _check_objects(objects, most_objects)
    except (OSError, EOFError, zlib.error):
        raise Refusal(400, "The body is damaged or cut-off gzip.") from None
    return inflated.getvalue()


def _count_objects(text: bytes) -> int:
    """NumPy counts about twice as fast as `bytes.count`. It takes a piece at a time, to bound memory."""
    characters = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(characters[at : at + MIB] == ord("{"))) for at in range(0, len(text), MIB))


def _check_objects(count: int, most: int) -> None:
    if count > most:
        raise too_many(most, "JSON objects")


def _check_headers(request: Request) -> None:
    if request.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip", "x-gzip"):
        raise Refusal(415, "The only Content-Encoding accepted is gzip.")
    _check_size(int(request.headers.get("content-length", 0)))


def _check_size(size: int) -> None:
    if size > limits.MAX_BODY_BYTES:
        limit = limits.MAX_BODY_BYTES // MIB
        raise Refusal(413, f"The body is over the limit of {limit} MiB: use gzip, or send smaller batches.")
