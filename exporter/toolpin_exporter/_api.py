"""The public functions. None of them raises because of an exchange, a setting or the collector."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar, overload

from toolpin_exporter._assignments import UNASSIGNED, Assignment, Session, assignments
from toolpin_exporter._boto import is_boto_client, watch_boto_client
from toolpin_exporter._destinations import File, destination_for
from toolpin_exporter._frameworks import framework_session
from toolpin_exporter._hooks import is_sdk_client, watch
from toolpin_exporter._process import unwatch_process, watch_process
from toolpin_exporter._scope import Scope, as_name, current_scope, current_task, known_labels
from toolpin_exporter._warnings import warn_once
from toolpin_exporter._watchers import DEFAULT_AGENT, Watcher, instrumented

Client = TypeVar("Client")


@overload
def instrument(
    client: Client,
    agent: str | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    file: File | None = None,
    keep_queries: bool = False,
    labels: Mapping[str, object] | None = None,
) -> Client: ...


@overload
def instrument(
    *,
    agent: str | None = None,
    url: str | None = None,
    token: str | None = None,
    file: File | None = None,
    keep_queries: bool = False,
    labels: Mapping[str, object] | None = None,
) -> None: ...


def instrument(
    client: Any = None,
    agent: str | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    file: File | None = None,
    keep_queries: bool = False,
    labels: Mapping[str, object] | None = None,
) -> Any:
    """Report the model calls of the whole process, or of one Anthropic, OpenAI or boto3 client and its copies.

    Returns the client itself or, if it is an SDK's and is instrumented already, a copy with the new settings.
    """
    if not (destination := destination_for(url, token, file)):
        return client
    watcher = Watcher(destination, as_name(agent), keep_queries, tuple(known_labels(labels).items()))
    subject = "the process" if client is None else type(client).__name__
    try:
        if client is None:
            watch_process(watcher)
        elif is_sdk_client(client):
            client = watch(client, watcher)
        elif is_boto_client(client):
            watch_boto_client(client, watcher)
        else:
            remedy = "for a framework, call instrument(agent=...) with no client, and for other clients, record()"
            warn_once(f"{subject} is not an Anthropic, OpenAI or boto3 client; {remedy}")
            return client
        instrumented.add(watcher)
    except Exception as error:
        warn_once(f"{subject} could not be instrumented ({type(error).__name__})")
    return client


def uninstrument() -> None:
    """Undo `instrument()` with no client. Clients that were given to `instrument` go on reporting."""
    unwatch_process()


@contextmanager
def context(
    *, session: object = None, agent: str | None = None, labels: Mapping[str, object] | None = None
) -> Iterator[None]:
    """Name and label the calls made inside, on this thread or task. What is not given is inherited."""
    outer = current_scope.get()
    merged = {**outer.labels, **known_labels(labels)}
    current_scope.set(Scope(as_name(agent) or outer.agent, as_name(session) or outer.session, merged))
    try:
        yield
    finally:
        # Not reset(), which raises when a web framework resumes a generator in another context.
        current_scope.set(outer)


def assignment(
    session: object = None,
    *,
    model: str | None = None,
    agent: str | None = None,
    wait: float | None = None,
    url: str | None = None,
    token: str | None = None,
) -> Assignment:
    """A session's arm in its cohort's experiment. From now on, that session's calls carry it as labels.

    The cohort is `model` and the label `environment`. The first call in a process waits for the collector, for a
    second at most, and the rest answer from memory. With `wait`, any call that lacks an answer waits that long.
    Where the setup pins by task, the label `task` at a session's first call chooses its pins.
    """
    try:
        if found := _find_session(agent, session, url, token, None):
            watcher, agent, name = found
            if collector := watcher.destination.collector:
                environments, sent = instrumented.environments(agent), watcher.outbox.origins.of(agent)
                asking = Session(agent or DEFAULT_AGENT, name, as_name(model), environments, current_task(), sent)
                return assignments.assign(collector, asking, wait)
    except Exception as error:
        warn_once(f"assignment() gives the control: {error}")
    return UNASSIGNED


def outcome(
    success: bool,
    session: object = None,
    *,
    agent: str | None = None,
    url: str | None = None,
    token: str | None = None,
    file: File | None = None,
) -> None:
    """Report whether a session succeeded at its task. The latest word on a session wins."""
    try:
        if success not in (True, False):
            raise TypeError(f"success must be True or False, not a {type(success).__name__}")
        if found := _find_session(agent, session, url, token, file):
            watcher, agent, name = found
            capture = watcher.capture(agent, name)
            capture.success, capture.timestamp = bool(success), time.time()
            # A grader's own environment and release are not the session's.
            capture.labels = {key: value for key, value in current_scope.get().labels.items() if key == "task"}
            watcher.outbox.submit(capture, len(name))
    except Exception as error:
        warn_once(f"an outcome was not recorded: {error}")


def _find_session(
    agent: str | None, session: object, url: str | None, token: str | None, file: File | None
) -> tuple[Watcher, str | None, str] | None:
    """The settings, agent and session that a call made here would be reported with. None if nothing is reported."""
    scope = current_scope.get()
    agent = as_name(agent) or scope.agent
    watcher = instrumented.find(agent)
    agent = agent or (watcher.agent if watcher else None)
    if url or token or file or not watcher:
        if not (destination := destination_for(url, token, file)):
            return None
        watcher = Watcher(destination, agent, keep_queries=False)
    if not (name := as_name(session) or scope.session or framework_session()):
        raise LookupError("no session is named, so pass session=")
    return watcher, agent, name


def record(
    request: object = None,
    response: object = None,
    *,
    response_sse: str | bytes | list[Any] | None = None,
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
    if not (destination := destination_for(url, token, file)):
        return
    try:
        if isinstance(response_sse, list):
            response_sse = b"".join(b"data: %b\n" % _snapshot(event) for event in response_sse)
        if timestamp is None:
            timestamp = time.time() - (latency_ms or 0) / 1000
        capture = Watcher(destination, None, keep_queries).capture(as_name(agent), as_name(session))
        capture.request, capture.chunks = _snapshot(request), [(0.0, _snapshot(response_sse or response))]
        capture.timestamp = timestamp.timestamp() if isinstance(timestamp, datetime) else timestamp
        capture.latency_ms, capture.status, capture.timed = latency_ms, int(status), False
        capture.headers = {"content-type": "text/event-stream"} if response_sse else None
        destination.outbox.submit(capture, len(capture.request) + len(capture.chunks[0][1]))
    except Exception as error:
        destination.outbox.unreadable(error)


def _snapshot(body: object) -> bytes:
    """The body is copied at once, because an agent goes on to change its list of messages."""
    if isinstance(body, bytes | bytearray):
        return bytes(body)
    text = body if isinstance(body, str) else json.dumps({} if body is None else body, default=_plain)
    return text.encode(errors="replace")


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json", by_alias=True, warnings=False) if hasattr(value, "model_dump") else None
