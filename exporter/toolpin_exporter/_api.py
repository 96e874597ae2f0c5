"""The public functions. None of them raises because of an exchange, a setting or the collector."""

import atexit
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from toolpin_exporter._capture import Capture
from toolpin_exporter._hooks import Watcher, is_sdk_client, labels, watch
from toolpin_exporter._outbox import COUNTS, Outbox, log
from toolpin_exporter._sinks import CollectorSink, FileSink

DEFAULT_URL = "http://127.0.0.1:8741"

Client = TypeVar("Client")
File = str | os.PathLike[str]

_outboxes: dict[object, Outbox] = {}
_complaints: set[str] = set()


def instrument(
    client: Client,
    agent: str | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    file: File | None = None,
    keep_queries: bool = False,
) -> Client:
    """Report the model calls of an Anthropic or OpenAI client, and of its `with_options` copies.

    Returns the client itself or, if it is instrumented already, a copy with the new settings.
    """
    if not (outbox := _outbox(url, token, file)):
        return client
    if not is_sdk_client(client):
        _complain(f"{type(client).__name__} is not an Anthropic or OpenAI client; report its calls with record()")
        return client
    try:
        watched: Client = watch(client, Watcher(outbox, _label(agent), keep_queries))
    except Exception as error:
        _complain(f"{type(client).__name__} could not be instrumented ({type(error).__name__})")
        return client
    return watched


@contextmanager
def context(*, session: object = None, agent: str | None = None) -> Iterator[None]:
    """Name the session or agent of the calls made inside, on this thread or task. What is not named is inherited."""
    outer = labels.get()
    labels.set((_label(agent) or outer[0], _label(session) or outer[1]))
    try:
        yield
    finally:
        # Not reset(), which raises when a web framework resumes a generator in another context.
        labels.set(outer)


def record(
    request: object = None,
    response: object = None,
    *,
    response_sse: str | bytes | None = None,
    agent: str | None = None,
    session: object = None,
    timestamp: datetime | float | None = None,
    latency_ms: float | None = None,
    status: int = 200,
    url: str | None = None,
    token: str | None = None,
    file: File | None = None,
    keep_queries: bool = False,
) -> None:
    """Report one exchange made with any other client.

    `request` and `response` are the provider's bodies, as dicts, JSON text or the SDK's objects. `timestamp` is the
    start of the call, by default `latency_ms` before now.
    """
    if not (outbox := _outbox(url, token, file)):
        return
    try:
        if timestamp is None:
            timestamp = time.time() - (latency_ms or 0) / 1000
        outer_agent, outer_session = labels.get()
        capture = Capture(
            request=_snapshot(request),
            agent=_label(agent) or outer_agent,
            session=_label(session) or outer_session,
            keep_queries=keep_queries,
            timestamp=timestamp.timestamp() if isinstance(timestamp, datetime) else timestamp,
            latency_ms=latency_ms,
            status=int(status),
            headers={"content-type": "text/event-stream"} if response_sse else None,
            chunks=[(0.0, _snapshot(response_sse or response))],
            timed=False,
        )
        outbox.submit(capture, len(capture.request) + len(capture.chunks[0][1]))
    except Exception as error:
        outbox.unreadable(error)


def flush(timeout: float = 10.0) -> bool:
    """Send what is queued, waiting at most `timeout` seconds. False if some of it is still queued."""
    deadline = time.monotonic() + timeout
    outboxes = sorted(_outboxes.values(), key=lambda outbox: outbox.counts()["retries"])  # healthy ones first
    results = [outbox.flush(max(deadline - time.monotonic(), 0)) for outbox in outboxes]
    return all(results)


def stats() -> dict[str, int]:
    """Counts for this process. `recorded` is the sum of `sent`, `queued`, `dropped`, `rejected` and `unreadable`."""
    counts = [outbox.counts() for outbox in list(_outboxes.values())]
    return {name: sum(count[name] for count in counts) for name in COUNTS}


def _outbox(url: str | None, token: str | None, file: File | None) -> Outbox | None:
    """One queue for each destination. Arguments win over variables, and a file over a URL."""
    if os.environ.get("TOOLPIN_DISABLED", "").strip().lower() not in ("", "0", "false", "no", "off"):
        return None
    file = file or (None if url else os.environ.get("TOOLPIN_EXPORT_FILE"))
    url = url or os.environ.get("TOOLPIN_URL") or DEFAULT_URL
    token = token or os.environ.get("TOOLPIN_INGEST_TOKEN")
    try:
        path = Path(file).expanduser().absolute() if file else None
        key = path or (url, token)
        return _outboxes.get(key) or _outboxes.setdefault(
            key, Outbox(FileSink(path) if path else CollectorSink(str(url), token))
        )
    except (ValueError, TypeError, OSError, RuntimeError) as error:
        _complain(f"nothing is recorded: {error}")
        return None


def _complain(text: str) -> None:
    if text not in _complaints:
        _complaints.add(text)
        log.warning("toolpin: %s", text)


def _label(value: object) -> str | None:
    return None if value is None else str(value).encode(errors="replace").decode() or None


def _snapshot(body: object) -> bytes:
    """Taken at once, because an agent goes on to change its list of messages."""
    if isinstance(body, bytes | bytearray):
        return bytes(body)
    text = body if isinstance(body, str) else json.dumps({} if body is None else body, default=_plain)
    return text.encode(errors="replace")


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json", by_alias=True, warnings=False) if hasattr(value, "model_dump") else None


@atexit.register
def _flush_at_exit() -> None:
    for outbox in list(_outboxes.values()):
        outbox.flush_at_exit()


def _reset_after_fork() -> None:
    for outbox in _outboxes.values():
        outbox.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
