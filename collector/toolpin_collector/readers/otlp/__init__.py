"""OpenTelemetry spans and log records: GenAI conventions, OpenInference, OpenLLMetry, Claude Code and Copilot CLI."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from toolpin_collector.batch import Batch
from toolpin_collector.readers.format import (
    BAD_INPUT,
    Format,
    Json,
    StatelessReader,
    UnknownKind,
    Unreadable,
    reason_for,
)
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.otlp.decoding import EVALUATION_EVENT, Span, from_flat_json, from_json, from_protobuf
from toolpin_collector.readers.otlp.marks import add_labels, read_evaluation
from toolpin_collector.readers.otlp.sizes import has_more_items
from toolpin_collector.readers.otlp.spans import read_span
from toolpin_collector.readers.values import parse

MAX_FILE_ITEMS = 500_000  # in one export; more than real spans can fit in the largest document
_TOO_MANY = f"an export is over the limit of {MAX_FILE_ITEMS:,} spans or log records"
_ENVELOPES = ("resourceSpans", "resourceLogs", "resourceMetrics")
_LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
# An export, its resource, the resource's first attribute and that attribute's key are each field 1 of the one before.
_PROTOBUF = re.compile(rb"(?P<frame>[\x00-\x07]...)?(?:\n%b){4}[\w.\-]+\x12" % _LENGTH, re.DOTALL)


def read_items(items: Iterable[Callable[[], Span]], place: str, options: ReadOptions, batch: Batch) -> None:
    for number, item in enumerate(items, 1):
        where = f"{place} {number}"
        try:
            _read_item(item(), where, options, batch)
        except BAD_INPUT as error:
            batch.reject(where, reason_for(error))


def _read_item(span: Span, where: str, options: ReadOptions, batch: Batch) -> None:
    is_evaluation = EVALUATION_EVENT in (span.name, span.attributes.get("event.name"))
    if record := read_evaluation(span, options) if is_evaluation else read_span(span, options, batch):
        if not is_evaluation:  # an evaluator's environment and version are not the session's
            add_labels(span, record, where, batch)
        batch.add(record)
    else:
        batch.skipped += 1
    for event in span.events:
        try:
            if event.name == EVALUATION_EVENT and (outcome := read_evaluation(event, options)):
                batch.add(outcome)
        except BAD_INPUT as error:
            batch.reject_part(where, reason_for(error))


def _read(options: ReadOptions, document: bytes, where: str, batch: Batch) -> None:
    items = _protobuf_items(document) if _PROTOBUF.match(document) else _json_items(parse(document))
    read_items(items, f"{where}, span or event", options, batch)


def _json_items(document: Json) -> Iterable[Callable[[], Span]]:
    if _is_export(document):
        if next(islice(from_json(document), MAX_FILE_ITEMS, None), None):
            raise Unreadable(_TOO_MANY)
        return from_json(document)
    if _is_flat_span(document):
        return [partial(from_flat_json, document)]
    if document and document.get("type") not in ("metric", "log"):
        raise UnknownKind
    return []


def _protobuf_items(document: bytes) -> Iterator[Callable[[], Span]]:
    """A file does not say which signal it holds. Log records read as spans either fail or have no ids."""
    for export in _frames(document):
        if has_more_items(export, MAX_FILE_ITEMS):
            raise Unreadable(_TOO_MANY)
        try:
            spans = list(from_protobuf(export, "traces"))
        except Unreadable:
            spans = []
        yield from spans if spans and spans[0]().id else from_protobuf(export, "logs")


def _frames(document: bytes) -> Iterator[bytes]:
    """The OpenTelemetry Collector's file exporter puts a length before each export."""
    at = 0
    while at < len(document) and document[0] != ord("\n"):
        start = at + 4
        at = start + int.from_bytes(document[at:start])
        yield document[start:at]
    if not at:
        yield document


def _is_export(document: Json) -> bool:
    if isinstance(document.get("trace"), dict):
        document = document["trace"]
    batches = document.get("batches")
    tempo = isinstance(batches, list) and any(isinstance(each, dict) and "resource" in each for each in batches)
    return tempo or any(key in document for key in _ENVELOPES)


def _is_flat_span(document: Json) -> bool:
    timed = isinstance(document.get("startTime") or document.get("endTime"), list)
    return "spanId" in document and (timed or document.get("type") == "span")


def _recognises(document: Json) -> bool:
    if document.get("type") == "metric":
        return str(document.get("name")).startswith(("gen_ai.", "github.copilot."))
    return _is_export(document) or _is_flat_span(document)


FORMAT = Format("OpenTelemetry", _recognises, partial(StatelessReader, _read), lambda head: bool(_PROTOBUF.match(head)))
