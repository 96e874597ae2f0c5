"""Watches every client in the process, where they meet: in the HTTP libraries under the SDKs, LiteLLM and boto3.

A call passes there once, however many frameworks and other instrumentations it has gone through above.
"""

import contextlib
import functools
import importlib
import inspect
import threading
from collections.abc import Callable
from typing import Any

from toolpin_exporter._attempts import MODEL_CALL, Attempt, asks_a_model
from toolpin_exporter._boto import send_watched
from toolpin_exporter._hooks import TAG
from toolpin_exporter._watchers import Watcher, instrumented

_SENDING = "toolpin_sending"  # marks a request that a transport hands on to a second client

_lock = threading.Lock()
_wrappers: dict[tuple[type, str], Any] = {}


def watch_process(watcher: Watcher) -> None:
    with _lock:
        instrumented.process = watcher
        for module, name, method, wrap in _SENDERS:
            with contextlib.suppress(ImportError):
                owner = getattr(importlib.import_module(module), name)
                if (owner, method) not in _wrappers:
                    send = getattr(owner, method)
                    setattr(owner, method, _wrappers.setdefault((owner, method), functools.wraps(send)(wrap(send))))


def unwatch_process() -> None:
    """A wrapper that another library has wrapped since must stay. With no watcher, it only passes calls on."""
    with _lock:
        instrumented.process = None
        for (owner, method), wrapper in list(_wrappers.items()):
            if inspect.getattr_static(owner, method) is wrapper:
                setattr(owner, method, wrapper.__wrapped__)
                del _wrappers[owner, method]


def _begin(request: Any) -> Attempt | None:
    if not (watcher := instrumented.process):
        return None
    try:
        # A client that was instrumented by itself has tagged its request, and keeps its own settings.
        if request.method != "POST" or TAG in request.extensions or _SENDING in request.extensions:
            return None
        path = MODEL_CALL.search(request.url.path)
        if not path or not ("x-stainless-lang" in request.headers or asks_a_model(path, _body(request))):
            return None
        attempt = Attempt(watcher, path, "bedrock" if request.url.host.startswith("bedrock") else None)
        request.extensions[_SENDING] = True
    except Exception as error:
        watcher.outbox.unreadable(error)
        return None
    return attempt


def _body(request: Any) -> bytes:
    """An upload that is streamed is not a model call, and reading it would use it up."""
    return getattr(request, "_content", b"")


def _wrap_send(send: Any) -> Callable[..., Any]:
    def watched(self: Any, request: Any, *arguments: Any, **options: Any) -> Any:
        if not (attempt := _begin(request)):
            return send(self, request, *arguments, **options)
        try:
            response = send(self, request, *arguments, **options)
        finally:
            request.extensions.pop(_SENDING, None)
        attempt.follow(response)
        return response

    return watched


def _wrap_async_send(send: Any) -> Callable[..., Any]:
    async def watched(self: Any, request: Any, *arguments: Any, **options: Any) -> Any:
        if not (attempt := _begin(request)):
            return await send(self, request, *arguments, **options)
        try:
            response = await send(self, request, *arguments, **options)
        finally:
            request.extensions.pop(_SENDING, None)
        attempt.follow(response)
        return response

    return watched


def _wrap_boto_send(send: Any) -> Callable[..., Any]:
    def watched(self: Any, request: Any) -> Any:
        watcher = None if "_send" in vars(self) else instrumented.process
        return send_watched(watcher, functools.partial(send, self), request)

    return watched


_SENDERS = [
    ("httpx", "Client", "send", _wrap_send),
    ("httpx", "AsyncClient", "send", _wrap_async_send),
    ("httpx2", "Client", "send", _wrap_send),
    ("httpx2", "AsyncClient", "send", _wrap_async_send),
    ("botocore.endpoint", "Endpoint", "_send", _wrap_boto_send),
]
