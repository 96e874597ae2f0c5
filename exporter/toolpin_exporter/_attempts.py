"""One HTTP attempt at a model call. This runs on the application's thread, so it only copies."""

import functools
import inspect
import re
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from toolpin_exporter._watchers import Watcher

MODEL_CALL = re.compile(
    r"/(?:v1/messages|responses|chat/completions)$"
    r"|/model/(?P<bedrock>.+)/(?:invoke|invoke-with-response-stream|(?P<converse>converse|converse-stream))$"
    r"|/publishers/anthropic/models/(?!count-tokens:)(?P<vertex>.+):(?:raw|streamRaw)Predict$"
)


def asks_a_model(path: re.Match[str], body: bytes) -> bool:
    """Other services have a `/responses` too, and Bedrock's `invoke` also embeds and draws."""
    return (b'"messages"' if path["bedrock"] or path["vertex"] else b'"model"') in body


class Attempt:
    """Copies a request and its response, and hands the copy over when the response is closed."""

    __slots__ = ("_capture", "_finished", "_size", "_started", "outbox")

    def __init__(self, watcher: Watcher, path: re.Match[str], platform: str | None = None) -> None:
        self.outbox = watcher.outbox
        self._capture = capture = watcher.capture()
        if model := path["bedrock"] or path["vertex"]:
            capture.named_by_path = {"modelId" if path["converse"] else "model": model}
            platform = "bedrock" if path["bedrock"] else "vertex"
        capture.platform = platform
        self._size = 0
        self._finished = False
        self.begin()

    def begin(self) -> None:
        if not self._finished:
            self._capture.timestamp, self._started = time.time(), time.perf_counter()

    def answered(self, request: bytes, status: int, headers: Any, whole: bytes | None = None) -> None:
        """`whole` is the response's body, if that has been read already. Otherwise `take` and `finish` follow."""
        capture = self._capture
        capture.request, capture.status, capture.headers = request, status, headers
        if whole is not None:
            capture.timed = False
            self.take(whole)
            self.finish()

    def follow(self, response: Any) -> None:
        """Copy a response of httpx or httpx2, unless it is a redirect."""
        try:
            if self._finished or 300 <= response.status_code < 400:
                return
            whole = response.content if response.is_closed else None
            self.answered(response.request.content, response.status_code, response.headers, whole)
            if whole is None:
                self._capture.response_class = response.__class__
                response.stream = _tap_class(response.__class__)(response.stream, self)
        except Exception as error:
            self.outbox.unreadable(error)

    def take(self, chunk: bytes) -> None:
        if not self._finished:
            # The answer ends with its last byte, however much later the application closes it.
            self._capture.latency_ms = at = (time.perf_counter() - self._started) * 1000
            self._capture.chunks.append((at, chunk))
            self._size += len(chunk)

    def finish(self) -> None:
        if self._finished:
            return
        self._finished = True
        capture = self._capture
        del self._capture  # the application may keep the response for long
        try:
            self.outbox.submit(capture, len(capture.request) + self._size)
        except Exception as error:
            self.outbox.unreadable(error)


class _Tap:
    """Passes a response body through, unchanged and at the reader's pace."""

    def __init__(self, stream: Any, attempt: Attempt) -> None:
        self._stream = stream
        self._attempt = attempt

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stream"), name)

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            self._attempt.take(chunk)
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._stream)
        try:
            async for chunk in chunks:
                self._attempt.take(chunk)
                yield chunk
        finally:
            if inspect.isasyncgen(chunks):
                await chunks.aclose()

    def close(self) -> None:
        self._attempt.finish()
        self._stream.close()

    async def aclose(self) -> None:
        self._attempt.finish()
        await self._stream.aclose()


@functools.cache
def _tap_class(response_class: type) -> Callable[[Any, Attempt], _Tap]:
    """httpx and httpx2 each insist on their own stream classes."""
    library = sys.modules[response_class.__mro__[-2].__module__.partition(".")[0]]
    return type("Tap", (_Tap, library.SyncByteStream, library.AsyncByteStream), {})
