"""Watches an SDK client's HTTP traffic. This is the only code that runs on the application's thread: it only copies.

Both SDKs build each attempt in `_build_request` and clone a client by its class. So a subclass tags the requests of
one client and its `with_options` copies, and hooks on the HTTP client, which others may share, follow the tagged ones.
Anthropic's middleware is not used: its mere presence changes what a raw Bedrock stream looks like.
"""

import functools
import inspect
import re
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from toolpin_exporter._capture import Capture
from toolpin_exporter._outbox import Outbox
from toolpin_exporter._watchers import Watcher

_TAG = "toolpin"
_MODEL_CALL = re.compile(
    r"/(?:v1/messages|responses|chat/completions)$"
    r"|/model/(?P<bedrock>.+)/invoke(?:-with-response-stream)?$"
    r"|/publishers/anthropic/models/(?!count-tokens:)(?P<vertex>.+):(?:raw|streamRaw)Predict$"
)


def is_sdk_client(client: object) -> bool:
    return callable(getattr(type(client), "_build_request", None)) and hasattr(client, "_client")


def watch(client: Any, watcher: Watcher) -> Any:
    sdk_class = getattr(type(client), "_toolpin_sdk_class", None)
    if sdk_class:
        client = client.with_options()  # the first client keeps its own agent
    client.__class__ = _watched_class(sdk_class or client.__class__, watcher)
    return client


@functools.lru_cache(maxsize=256)
def _watched_class(sdk_class: Any, watcher: Watcher) -> type:
    platform = next((name for name in ("bedrock", "vertex") if _is_named(sdk_class, name)), None)

    def _build_request(self: Any, *arguments: Any, **options: Any) -> Any:
        request = sdk_class._build_request(self, *arguments, **options)
        try:
            if request.method == "POST" and (path := _MODEL_CALL.search(request.url.path)):
                _add_hooks(self._client)
                capture = watcher.capture()
                if platform:
                    capture.platform, capture.model = platform, path["bedrock"] or path["vertex"]
                request.extensions[_TAG] = _Attempt(watcher.outbox, capture)
        except Exception as error:
            watcher.outbox.unreadable(error)
        return request

    members = {"_build_request": _build_request, "_toolpin_sdk_class": sdk_class, "__module__": sdk_class.__module__}
    return type(sdk_class.__name__, (sdk_class,), members)


def _is_named(sdk_class: type, platform: str) -> bool:
    return any(platform in base.__name__.lower() for base in sdk_class.__mro__)


def _add_hooks(http_client: Any) -> None:
    hooks = http_client.event_hooks
    if _on_response not in hooks["response"] and _on_response_async not in hooks["response"]:
        asynchronous = inspect.iscoroutinefunction(type(http_client).send)
        hooks["request"].append(_on_request_async if asynchronous else _on_request)
        hooks["response"].append(_on_response_async if asynchronous else _on_response)


class _Attempt:
    """Copies one HTTP attempt, and hands the copy over when the response is closed."""

    __slots__ = ("_capture", "_size", "_started", "outbox")

    def __init__(self, outbox: Outbox, capture: Capture) -> None:
        self.outbox = outbox
        self._capture: Capture | None = capture
        self._size = 0
        self.begin()

    def begin(self) -> None:
        if self._capture:
            self._capture.timestamp, self._started = time.time(), time.perf_counter()

    def follow(self, response: Any) -> None:
        if not (capture := self._capture):
            return
        capture.request = response.request.content
        capture.status, capture.headers = response.status_code, response.headers
        if response.is_closed:  # a test transport, or another hook, has read it
            capture.timed = False
            self.take(response.content)
            self.finish()
        else:
            capture.response_class = response.__class__
            response.stream = _tap_class(response.__class__)(response.stream, self)

    def take(self, chunk: bytes) -> None:
        if capture := self._capture:
            # The answer ends with its last byte, however much later the application closes it.
            capture.latency_ms = at = (time.perf_counter() - self._started) * 1000
            capture.chunks.append((at, chunk))
            self._size += len(chunk)

    def finish(self) -> None:
        capture, self._capture = self._capture, None
        try:
            if capture:
                self.outbox.submit(capture, len(capture.request) + self._size)
        except Exception as error:
            self.outbox.unreadable(error)


def _on_request(request: Any) -> None:
    # The clock starts here, after any signing or token refresh.
    if attempt := request.extensions.get(_TAG):
        attempt.begin()


def _on_response(response: Any) -> None:
    if (attempt := response.request.extensions.get(_TAG)) and not 300 <= response.status_code < 400:
        try:
            attempt.follow(response)
        except Exception as error:
            attempt.outbox.unreadable(error)


async def _on_request_async(request: Any) -> None:
    _on_request(request)


async def _on_response_async(response: Any) -> None:
    _on_response(response)


class _Tap:
    """Passes a response body through, unchanged and at the reader's pace."""

    def __init__(self, stream: Any, attempt: _Attempt) -> None:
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
def _tap_class(response_class: type) -> Callable[[Any, _Attempt], _Tap]:
    """httpx and httpx2 each insist on their own stream classes."""
    library = sys.modules[response_class.__mro__[-2].__module__.partition(".")[0]]
    return type("Tap", (_Tap, library.SyncByteStream, library.AsyncByteStream), {})
