"""OTLP's encodings and envelopes, reduced to one shape for spans and log records."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from toolpin_collector.readers.format import Json, Unreadable

Signal = Literal["traces", "logs"]
_NANOSECONDS = 1e9
_ERROR_CODES = (2, "2", "STATUS_CODE_ERROR", "ERROR")
_HEX = re.compile(r"(?:[0-9a-fA-F]{16}){1,2}")
DETAILS_EVENT = "gen_ai.client.inference.operation.details"
EVALUATION_EVENT = "gen_ai.evaluation.result"
_EVENTS = (DETAILS_EVENT, EVALUATION_EVENT)


@dataclass(slots=True)
class Span:
    """A span, or a log record with its event name as `name`. Span ids carry their trace's, so they are unique."""

    name: str
    attributes: Json
    resource: Json
    trace: str | None
    id: str | None
    parent: str | None
    start: float | None
    end: float | None = None
    error: str | None = None  # the status message, possibly empty; it may quote a prompt, so it is never kept
    dropped: int = 0
    is_log: bool = False
    body: Any = None
    scope: str = ""  # the instrumentation's name
    events: Sequence["Span"] = ()  # those of a span's own events that are read, each as a log record

    @property
    def seconds(self) -> float | None:
        return round(self.end - self.start, 6) if self.start and self.end and self.end >= self.start else None


# Each item is decoded when called, so that a bad one is rejected alone.
Pending = Iterator[Callable[[], Span]]


def from_protobuf(body: bytes, signal: Signal) -> Pending:
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        export: Any = (ExportTraceServiceRequest if signal == "traces" else ExportLogsServiceRequest).FromString(body)
    except DecodeError:
        raise Unreadable(f"the protobuf is cut off, or is not an OTLP export of {signal}") from None
    for group in export.resource_spans if signal == "traces" else export.resource_logs:
        resource = _proto_attributes(group.resource.attributes)
        if signal == "traces":
            for scope in group.scope_spans:
                yield from (partial(_proto_span, span, resource, scope.scope.name) for span in scope.spans)
        else:
            yield from (partial(_proto_log, log, resource) for scope in group.scope_logs for log in scope.log_records)


def _with_events(span: Span, events: Iterable[tuple[str, float | None, Json]]) -> Span:
    kept = []
    for name, time, attributes in events:
        if name == DETAILS_EVENT:
            span.attributes = attributes | span.attributes
        else:
            kept.append(Span(name, attributes, span.resource, span.trace, None, span.id, time, is_log=True))
    span.events = kept
    return span


def _proto_span(span: Any, resource: Json, scope: str) -> Span:
    attributes = _proto_attributes(span.attributes)
    ids = _ids(span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex())
    times = _time(span.start_time_unix_nano), _time(span.end_time_unix_nano)
    error = span.status.message if span.status.code in _ERROR_CODES else None
    found = Span(span.name, attributes, resource, *ids, *times, error, span.dropped_attributes_count, scope=scope)
    events = (event for event in span.events if event.name in _EVENTS)
    return _with_events(found, ((e.name, _time(e.time_unix_nano), _proto_attributes(e.attributes)) for e in events))


def _proto_log(log: Any, resource: Json) -> Span:
    ids = _ids(log.trace_id.hex(), "", log.span_id.hex())
    time = _time(log.time_unix_nano or log.observed_time_unix_nano)
    attributes = _proto_attributes(log.attributes)
    return Span(log.event_name, attributes, resource, *ids, time, is_log=True, body=_proto_value(log.body))


def _proto_attributes(pairs: Iterable[Any]) -> Json:
    return {pair.key: (value := pair.value).string_value or _proto_value(value) for pair in pairs}


def _proto_value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_proto_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _proto_attributes(value.kvlist_value.values)
    return None if kind in (None, "bytes_value") else getattr(value, kind)


def from_json(export: Json) -> Pending:
    """Also takes Tempo's envelopes, and the key that OTLP used before 1.0."""
    export = export.get("trace") or export
    for group in _objects(export, "resourceSpans", "batches"):
        resource = _json_attributes(group.get("resource") or {})
        for scope in _objects(group, "scopeSpans", "instrumentationLibrarySpans"):
            named = scope.get("scope") or scope.get("instrumentationLibrary") or {}
            name = str(named.get("name") or "")
            yield from (partial(_json_span, span, resource, name) for span in _list(scope, "spans"))
    for group in _objects(export, "resourceLogs"):
        resource = _json_attributes(group.get("resource") or {})
        for scope in _objects(group, "scopeLogs"):
            yield from (partial(_json_log, log, resource) for log in _list(scope, "logRecords"))


def from_flat_json(span: Json) -> Span:
    """A line of Copilot's file exporter: plain attributes, and times as [seconds, nanoseconds]."""
    resource = {"service.name": "github-copilot", **((span.get("resource") or {}).get("attributes") or {})}
    ids = _json_ids(span.get("traceId"), span.get("spanId"), span.get("parentSpanId"))
    start, end = _paired_time(span, "startTime"), _paired_time(span, "endTime")
    attributes = {**(span.get("attributes") or {})}
    return Span(span.get("name") or "", attributes, resource, *ids, start or end, start and end, _json_error(span))


def _paired_time(span: Json, key: str) -> float | None:
    try:
        return _time(int(span[key][0]) * 10**9 + int(span[key][1])) if span.get(key) else None
    except (ValueError, TypeError, LookupError):
        raise Unreadable(f"{key} is not a pair of seconds and nanoseconds") from None


def _json_span(span: Json, resource: Json, scope: str) -> Span:
    attributes = _json_attributes(span)
    ids = _json_ids(span.get("traceId"), span.get("spanId"), span.get("parentSpanId"))
    times = _time(span.get("startTimeUnixNano")), _time(span.get("endTimeUnixNano"))
    dropped = int(span.get("droppedAttributesCount") or 0)
    found = Span(span.get("name") or "", attributes, resource, *ids, *times, _json_error(span), dropped, scope=scope)
    events = (event for event in _objects(span, "events") if event.get("name") in _EVENTS)
    return _with_events(found, ((e["name"], _time(e.get("timeUnixNano")), _json_attributes(e)) for e in events))


def _json_log(log: Json, resource: Json) -> Span:
    ids = _json_ids(log.get("traceId"), None, log.get("spanId"))
    time = _time(log.get("timeUnixNano")) or _time(log.get("observedTimeUnixNano"))
    body = _json_value(log.get("body"))
    return Span(log.get("eventName") or "", _json_attributes(log), resource, *ids, time, is_log=True, body=body)


def _json_error(span: Json) -> str | None:
    status = span.get("status") or {}
    return str(status.get("message") or "") if status.get("code") in _ERROR_CODES else None


def _json_attributes(owner: Json, key: str = "attributes") -> Json:
    return {str(pair.get("key")): _json_value(pair.get("value")) for pair in _objects(owner, key)}


def _json_value(value: Json | None) -> Any:
    for kind, content in (value or {}).items():
        if content is None:
            continue
        if kind in ("stringValue", "boolValue", "doubleValue"):
            return content
        if kind == "intValue":
            return int(content) if isinstance(content, str) and content.lstrip("-").isdecimal() else content
        if kind == "arrayValue":
            return [_json_value(item) for item in _list(content, "values")]
        if kind == "kvlistValue":
            return _json_attributes(content, "values")
    return None


def _list(owner: Json, *keys: str) -> list[Any]:
    key = next((key for key in keys if owner.get(key) is not None), None)
    if key and not isinstance(owner[key], list):
        raise Unreadable(f"{key} is not a list")
    return owner[key] if key else []


def _objects(owner: Json, *keys: str) -> list[Json]:
    items = _list(owner, *keys)
    if not all(isinstance(item, dict) for item in items):
        raise Unreadable(f"an item of {keys[0]} is not an object")
    return items


def _json_ids(*ids: str | None) -> tuple[str | None, str | None, str | None]:
    return _ids(*(_as_hex(each or "") for each in ids))


def _as_hex(text: str) -> str:
    """OTLP writes ids in hex, but files made with protobuf's own JSON printer have them in base64."""
    if text.endswith("="):
        with suppress(ValueError):
            return base64.b64decode(text, validate=True).hex()
    return text.lower() if _HEX.fullmatch(text) else text


def _ids(trace: str, span: str, parent: str) -> tuple[str | None, str | None, str | None]:
    if not trace.strip("0"):
        return None, None, None
    return trace, f"{trace}-{span}" if span.strip("0") else None, f"{trace}-{parent}" if parent.strip("0") else None


def _time(nanoseconds: int | float | str | None) -> float | None:
    try:
        return round(float(nanoseconds or 0) / _NANOSECONDS, 6) or None
    except (ValueError, TypeError):
        raise Unreadable("a time is not a number of nanoseconds") from None
