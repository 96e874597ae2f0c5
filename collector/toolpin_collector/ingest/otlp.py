"""`POST /v1/traces`, `POST /v1/logs` and `POST /v1/metrics`: OTLP over HTTP."""

from functools import partial
from itertools import islice
from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from toolpin_collector.batch import Batch, Rejection
from toolpin_collector.ingest import limits
from toolpin_collector.ingest.intake import Intake
from toolpin_collector.ingest.limits import Refusal, too_heavy, too_many
from toolpin_collector.ingest.routes import RESPONSES
from toolpin_collector.readers.format import BAD_INPUT, Unreadable, reason_for
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.otlp import read_items
from toolpin_collector.readers.otlp.decoding import Signal, from_json, from_protobuf
from toolpin_collector.readers.otlp.sizes import has_heavy_item, has_heavy_json_item, has_more_items
from toolpin_collector.readers.values import parse

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_CONTENT = {_PROTOBUF: {"schema": {"type": "string", "format": "binary"}}, _JSON: {"schema": {"type": "object"}}}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    **RESPONSES,
    200: {"description": "Committed, apart from what `partialSuccess` counts.", "content": _CONTENT},
    400: {"description": "The body cannot be decoded. Like every refusal here, a google.rpc.Status."},
    415: {"description": "The body is neither protobuf nor JSON."},
}
_BODY = {"requestBody": {"required": True, "content": _CONTENT}}


def router(intake: Intake) -> APIRouter:
    routes = APIRouter(tags=["send"], responses=_RESPONSES)

    @routes.post("/v1/traces", openapi_extra=_BODY)
    async def send_traces(request: Request) -> Response:
        """Stores the model calls and tool calls in an OTLP export of spans. Other spans are ignored."""
        return await _export(intake, request, "traces")

    @routes.post("/v1/logs", openapi_extra=_BODY)
    async def send_logs(request: Request) -> Response:
        """Stores Claude Code's events and GenAI events from an OTLP export of logs. Other records are ignored."""
        return await _export(intake, request, "logs")

    @routes.post("/v1/metrics", openapi_extra=_BODY)
    async def send_metrics(request: Request) -> Response:
        """Accepts an OTLP export of metrics and keeps none of it, so that a sender of all signals logs no errors."""
        return await _export(intake, request, None)

    return routes


async def _export(intake: Intake, request: Request, signal: Signal | None) -> Response:
    """With no `signal`, nothing is read."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    binary = media_type in (_PROTOBUF, "application/protobuf")
    try:
        if not binary and media_type != _JSON:
            raise Refusal(415, f"Send OTLP with Content-Type {_PROTOBUF} or {_JSON}.")
        if signal is None:
            await intake.discard(request)
            rejected = []
        else:
            read = partial(_read, signal, binary)
            rejected = (await intake.receive(request, read, limits.MAX_OTLP_OBJECTS)).rejected
    except Refusal as refusal:
        return Response(
            _status(refusal.message, binary), refusal.status, refusal.headers, _PROTOBUF if binary else _JSON
        )
    return Response(_success(rejected, signal, binary), media_type=_PROTOBUF if binary else _JSON)


def _read(signal: Signal, binary: bool, body: bytes, options: ReadOptions) -> Batch:
    if binary and has_more_items(body, limits.MAX_BODY_RECORDS):
        raise too_many(limits.MAX_BODY_RECORDS, "items")
    if has_heavy_item(body) if binary else has_heavy_json_item(body):
        raise too_heavy("A span or log record")
    try:
        export = None if binary else parse(body.strip() or b"{}")
        if not binary and not isinstance(export, dict):
            raise Unreadable("it is not a JSON object")
        pending = from_protobuf(body, signal) if export is None else from_json(export)
        items = list(islice(pending, limits.MAX_BODY_RECORDS + 1))
    except BAD_INPUT as error:
        raise Refusal(400, f"The body is no OTLP export: {reason_for(error)}.") from None
    if len(items) > limits.MAX_BODY_RECORDS:
        raise too_many(limits.MAX_BODY_RECORDS, "items")
    batch = Batch()
    read_items(items, "span" if signal == "traces" else "log record", options, batch)
    return batch


def _success(rejected: list[Rejection], signal: Signal | None, binary: bool) -> bytes:
    if not rejected:
        return b"" if binary else b"{}"
    # With a count of 0 the message is a warning, as for a span that is kept without a label.
    lost = [rejection for rejection in rejected if not rejection.kept]
    message = f"{(lost or rejected)[0].where}: {(lost or rejected)[0].reason}"
    if not binary:
        key = "rejectedSpans" if signal == "traces" else "rejectedLogRecords"
        return msgspec.json.encode({"partialSuccess": {key: str(len(lost)), "errorMessage": message}})
    field = "rejected_spans" if signal == "traces" else "rejected_log_records"
    shape: Any = ExportTraceServiceResponse if signal == "traces" else ExportLogsServiceResponse
    return bytes(shape(partial_success={field: len(lost), "error_message": message}).SerializeToString())


def _status(message: str, binary: bool) -> bytes:
    """A google.rpc.Status. OTLP does not use its `code`."""
    if not binary:
        return msgspec.json.encode({"message": message})
    return bytes(Status(message=message).SerializeToString())
