"""Watches one SDK client's HTTP traffic.

Both SDKs build each attempt in `_build_request` and clone a client by its class. So a subclass tags the requests of
one client and its `with_options` copies, and hooks on the HTTP client, which others may share, follow the tagged ones.
Anthropic's middleware is not used: its mere presence changes what a raw Bedrock stream looks like.
"""

import functools
import inspect
from typing import Any

from toolpin_exporter._attempts import MODEL_CALL, Attempt
from toolpin_exporter._watchers import Watcher

TAG = "toolpin"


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
            if request.method == "POST" and (path := MODEL_CALL.search(request.url.path)):
                _add_hooks(self._client)
                request.extensions[TAG] = Attempt(watcher, path, platform)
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


def _on_request(request: Any) -> None:
    # The clock starts here, after any signing or token refresh.
    if attempt := request.extensions.get(TAG):
        attempt.begin()


def _on_response(response: Any) -> None:
    if attempt := response.request.extensions.get(TAG):
        attempt.follow(response)


async def _on_request_async(request: Any) -> None:
    _on_request(request)


async def _on_response_async(response: Any) -> None:
    _on_response(response)
