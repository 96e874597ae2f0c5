"""Watches boto3's calls to Bedrock: Converse and InvokeModel, plain and streamed."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from toolpin_exporter._attempts import MODEL_CALL, Attempt, asks_a_model
from toolpin_exporter._watchers import Watcher


def is_boto_client(client: object) -> bool:
    send = getattr(getattr(client, "_endpoint", None), "_send", None)
    return callable(send) and not inspect.iscoroutinefunction(send)


def watch_boto_client(client: Any, watcher: Watcher) -> None:
    endpoint = client._endpoint
    endpoint._send = functools.partial(send_watched, watcher, lambda request: type(endpoint)._send(endpoint, request))


def send_watched(watcher: Watcher | None, send: Callable[[Any], Any], request: Any) -> Any:
    attempt = watcher and _begin(watcher, request)
    response = send(request)
    if attempt:
        try:
            whole = None if request.stream_output else response.content
            attempt.answered(request.body, response.status_code, response.headers, whole)
            if whole is None:
                response.raw = _Tap(response.raw, attempt)
        except Exception as error:
            attempt.outbox.unreadable(error)
    return response


def _begin(watcher: Watcher, request: Any) -> Attempt | None:
    try:
        if request.method != "POST" or "/model/" not in request.url or not isinstance(request.body, bytes):
            return None
        path = MODEL_CALL.search(unquote(urlsplit(request.url).path))
        return Attempt(watcher, path) if path and (path["converse"] or asks_a_model(path, request.body)) else None
    except Exception as error:
        watcher.outbox.unreadable(error)
        return None


class _Tap:
    """Passes urllib3's response through, unchanged and at the reader's pace."""

    def __init__(self, raw: Any, attempt: Attempt) -> None:
        self._raw = raw
        self._attempt = attempt

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_raw"), name)

    def __iter__(self) -> Iterator[bytes]:
        return self._follow(iter(self._raw))

    def stream(self, *arguments: Any, **options: Any) -> Iterator[bytes]:
        return self._follow(self._raw.stream(*arguments, **options))

    def read(self, *arguments: Any, **options: Any) -> bytes:
        chunk: bytes = self._raw.read(*arguments, **options)
        self._took(chunk)
        return chunk

    def readinto(self, buffer: Any) -> int:
        size: int = self._raw.readinto(buffer)
        self._took(bytes(memoryview(buffer).cast("B")[:size]))
        return size

    def close(self) -> None:
        self._attempt.finish()
        self._raw.close()

    def _follow(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            for chunk in chunks:
                self._attempt.take(chunk)
                yield chunk
        finally:
            self._attempt.finish()

    def _took(self, chunk: bytes) -> None:
        self._attempt.take(chunk)
        if self._raw.closed:
            self._attempt.finish()
