"""The exchange log: a request and its response, whole or as the exporter cuts them down, or an outcome."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from typing import Annotated, Any, Literal

import msgspec

from toolpin_collector.batch import Batch
from toolpin_collector.readers.bodies import REPLY_PENDING, REQUEST, RESPONSE, Bodies
from toolpin_collector.readers.bridged import Bridged
from toolpin_collector.readers.digests import PREFIX
from toolpin_collector.readers.format import (
    BAD_INPUT,
    BATCH_SIZE,
    Format,
    Json,
    StatelessReader,
    Unreadable,
    reason_for,
)
from toolpin_collector.readers.frameworks import framework_in
from toolpin_collector.readers.labels import read_labels, set_labels
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.outcomes import as_outcome, success_in
from toolpin_collector.readers.posted import read_all
from toolpin_collector.readers.values import decode, encode, instant, parse
from toolpin_collector.readers.wire.history import history_of
from toolpin_collector.readers.wire.shapes import Request, Response, Usage
from toolpin_collector.readers.wire.streams import assemble
from toolpin_collector.records import LAST_EPOCH_SECOND, ErrorKind, Label, Record, content_id

_BODY_KEYS = frozenset(
    {"messages", "input", "tools", "choices", "content", "output", "usage", "input_tokens", "error", "toolConfig"}
    | {"contents", "candidates", "steps"}  # Gemini's, so that it is refused by name
)
_OUTCOME_KEYS = frozenset({"agent", "session", "timestamp", "labels", "outcome"})
_Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=10**10)]


class _Optional(msgspec.Struct, gc=False):
    """An entry is kept without any of these that is malformed."""

    session: str | int | None = None
    timestamp: str | float | None = None
    latency_ms: _Milliseconds | None = None
    status: Annotated[int, msgspec.Meta(ge=0, le=999)] | None = None
    labels: Json | None = None
    framework: Label | None = None
    user_agent: str | None = None
    session_key: str | None = None
    ttft_ms: _Milliseconds | None = None
    search_ms: list[_Milliseconds | None] | None = None
    first_pass_usage: Usage | None = None
    cache_scope: Literal["none", "prefix", "conversation"] | None = None
    cache_ttl: str | None = None
    platform: str | None = None
    error_kind: ErrorKind | None = None
    error_tool: str | None = None
    bridged: list[Bridged] | None = None


class _Exchange(_Optional, gc=False):
    agent: str | int | None = None
    request: Request | str | None = None  # proxies log a body as a string
    response: Response | str | None = None
    response_sse: str | list[Json] | None = None
    tools_digest: str | None = None
    outcome: Any = None


_EXCHANGE = msgspec.json.Decoder(_Exchange, strict=False)


def read_body(body: bytes, options: ReadOptions) -> Batch:
    """Reads one entry, an array of them or JSON Lines. Raises `UserError` for too many entries."""
    return read_all(body, partial(_read, options))


def read_outcomes(body: bytes, options: ReadOptions) -> Batch:
    """As `read_body`, for a body that holds outcomes alone."""
    return read_all(body, partial(_read, options, outcomes_only=True))


def read_entries(entries: Iterable[Json], options: ReadOptions) -> Iterator[Batch]:
    batch = Batch()
    for number, entry in enumerate(entries, 1):
        where = f"entry {number}"
        try:
            _read(options, encode(entry), where, batch)
        except BAD_INPUT as error:
            batch.reject(where, reason_for(error))
        if len(batch.records) >= BATCH_SIZE:
            yield batch
            batch = Batch()
    yield batch


def _read(options: ReadOptions, document: bytes, where: str, batch: Batch, outcomes_only: bool = False) -> None:
    faults = Batch()  # reported only if the entry is kept
    entry = _decode(document, where, faults)
    envelope = _envelope(entry, options, where, faults)
    has_bodies = entry.request is not None or entry.response is not None or entry.response_sse is not None
    if outcomes_only and has_bodies:
        raise Unreadable("this route takes outcomes alone: send requests to /v1/exchanges")
    if not outcomes_only and (has_bodies or entry.outcome is None):
        _read_requests(entry, envelope, document, options, batch)
    if outcomes_only or entry.outcome is not None:
        try:
            batch.add(_outcome(entry, envelope))
        except Unreadable as error:
            if not has_bodies:
                raise
            faults.reject_part(where, str(error))
    batch.rejected += faults.rejected


def _decode(document: bytes, where: str, faults: Batch) -> _Exchange:
    try:
        return decode(document, _EXCHANGE)
    except msgspec.ValidationError:
        fields = parse(document)
        if not isinstance(fields, dict):
            raise
    for key in _Optional.__struct_fields__:
        try:
            msgspec.convert({key: fields.get(key)}, _Optional, strict=False)
        except msgspec.ValidationError as error:
            if fields.pop(key) != "":  # how a table writes an absent value
                faults.reject_part(where, reason_for(error))
    return _EXCHANGE.decode(encode(fields))


def _envelope(entry: _Exchange, options: ReadOptions, where: str, faults: Batch) -> Record:
    agent, naming = options.name_agent(_text(entry.agent))
    record = Record(id="", agent=agent, naming=naming, source="exchange", session=_text(entry.session))
    try:
        record.start = instant(entry.timestamp)
        if not 0 <= (record.start or 0) <= LAST_EPOCH_SECOND:
            raise Unreadable("a time is not between 1970 and 2100")
    except Unreadable as error:
        record.start = entry.timestamp = None
        faults.reject_part(where, f"in `timestamp`, {error}")
    if entry.labels:
        set_labels(record, read_labels(entry.labels, where, faults))
    return record


def _outcome(entry: _Exchange, envelope: Record) -> Record:
    success = success_in(entry.outcome)
    if not envelope.session:
        raise Unreadable("the outcome names no `session`")
    return as_outcome(copy(envelope), success)


def _read_requests(entry: _Exchange, envelope: Record, document: bytes, options: ReadOptions, batch: Batch) -> None:
    request = decode(entry.request.encode(), REQUEST) if isinstance(entry.request, str) else entry.request
    responses = _responses(entry)
    if request is None and not responses:
        raise Unreadable("the entry has none of `request`, `response`, `response_sse` and `outcome`")
    digest = PREFIX + entry.tools_digest if entry.tools_digest else None
    reduced = bool(entry.tools_digest or entry.session_key or entry.cache_scope)
    bodies = Bodies(request, None, digest, entry.first_pass_usage, reduced, entry.bridged, entry.cache_ttl)
    records: list[Record] = []
    for response in responses or [Response()]:
        bodies.response = response
        record = _new_request(entry, envelope)
        if not bodies.fill(record, options, batch):
            batch.skipped += 1
            return
        if not record.error and response.content is None and response.output is None and response.choices is None:
            record.gaps = [*record.gaps, "replies_unlogged"]
        record.id = record.id or _content_id(document, entry, record.start, len(records))
        if records:
            record.session_key, record.tool_results = records[0].session_key, []
        if entry.timestamp is None or len(responses) > 1:
            record.step = _turns_before(request, record, reduced) + len(records) or None
        records.append(record)
    if len(records) == 1 and REPLY_PENDING not in records[0].gaps:
        _read_times(entry, records[0])
    for record in records:
        batch.add(record)


def _responses(entry: _Exchange) -> list[Response]:
    body = entry.response
    if isinstance(body, str) and body.lstrip().startswith("{"):
        body = decode(body.encode(), RESPONSE)
    if not isinstance(body, Response):
        return _assembled(entry.response_sse or body or "", entry)
    if not isinstance(body.stream, list):
        return [body]
    whole = {"request_id": body.request_id, "aws_metadata": body.aws_metadata}
    return [msgspec.structs.replace(response, **whole) for response in _assembled(body.stream, entry)]


def _assembled(stream: str | list[Json], entry: _Exchange) -> list[Response]:
    responses = [RESPONSE.decode(encode(response)) for response in assemble(stream)]
    if stream and not responses and (entry.status or 0) < 400:
        raise Unreadable("the response is neither a JSON object nor a stream of a provider's events")
    return responses


def _new_request(entry: _Exchange, envelope: Record) -> Record:
    return msgspec.structs.replace(
        envelope,
        calls=[],
        searches=[],
        session_key=entry.session_key or None,
        platform=entry.platform or None,
        framework=entry.framework or framework_in(entry.user_agent),
        status=entry.status,
        error=entry.error_kind,
        error_tool=entry.error_tool or None,
        cache_scope=entry.cache_scope,
    )


def _text(name: str | int | None) -> str | None:
    return None if name is None else str(name).strip() or None


def _read_times(entry: _Exchange, record: Record) -> None:
    # No model answers in no time: 0 is a logger's default.
    record.latency, record.ttft = _seconds(entry.latency_ms or None), _seconds(entry.ttft_ms or None)
    if entry.search_ms:
        hosted = [search for search in record.searches if search.server_side]
        for search, milliseconds in zip(hosted, entry.search_ms, strict=False):
            search.seconds = _seconds(milliseconds)


def _seconds(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000


def _turns_before(request: Request | None, record: Record, reduced: bool) -> int:
    """A history only grows, so its length orders a session that has no exact times."""
    return len(history_of(request)) if request and not (reduced or record.previous) else 0


def _content_id(document: bytes, entry: _Exchange, start: float | None, position: int) -> str:
    """Unchanged by spacing and key order, and by whether the exporter sent the tool list with this line."""
    request, *answers = map(parse(document).get, ("request", "response", "response_sse"))
    if entry.tools_digest and isinstance(request, dict):
        request.pop("tools", None)
    envelope = [entry.agent, entry.session, entry.session_key, entry.tools_digest, entry.latency_ms, entry.status]
    return content_id([envelope, request, answers, start, position])


def _recognises(document: Json) -> bool:
    for body in (document.get("request"), document.get("response")):
        if isinstance(body, dict) and not _BODY_KEYS.isdisjoint(body):
            return "call_type" not in document  # LiteLLM's records have a `response` too
        if isinstance(body, str) and body.startswith("{") and '"model"' in body:
            return True
    if "outcome" in document:
        stated = isinstance(document["outcome"], dict) and "success" in document["outcome"]
        if document.keys() <= _OUTCOME_KEYS or (stated and "session" in document):
            return True
    return bool(document.get("response_sse"))


FORMAT = Format("exchange logs", _recognises, partial(StatelessReader, _read))
