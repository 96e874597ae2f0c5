"""Generated bodies that hold far too many tools, in the shape of each route."""

import json

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

EMPTY, SAME_NAMED = "{}", '{"name":"a"}'
JSON, PROTOBUF = "application/json", "application/x-protobuf"
_ATTRIBUTES = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "claude-sonnet-4-6"}


def tool_list(tool, count):
    return "[" + (tool + ",") * (count - 1) + tool + "]"


def exchange(tools):
    return '{"request":{"model":"claude-sonnet-4-6","messages":[],"tools":' + tools + '},"response":{"content":[]}}'


def _attributes(tools):
    return (_ATTRIBUTES | {"gen_ai.tool.definitions": tools}).items()


def _otlp_json(tools, resources, scopes, items, **fields):
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in _attributes(tools)]
    item = {"traceId": "ab" * 16, "spanId": "cd" * 8, "attributes": attributes, **fields}
    return json.dumps({resources: [{scopes: [{items: [item]}]}]})


def _protobuf(tools, export, item):
    item.trace_id, item.span_id = b"t" * 16, b"s" * 8
    for key, value in _attributes(tools):
        item.attributes.add(key=key).value.string_value = value
    return export.SerializeToString()


def _spans(tools):
    export = ExportTraceServiceRequest()
    return _protobuf(tools, export, export.resource_spans.add().scope_spans.add().spans.add(name="chat"))


def _logs(tools):
    export = ExportLogsServiceRequest()
    return _protobuf(tools, export, export.resource_logs.add().scope_logs.add().log_records.add())


def _litellm(tools):
    return '[{"id":"1","call_type":"completion","model":"gpt-5.4","model_parameters":{"tools":' + tools + "}}]"


# Each has a route, a media type, and what makes its body from a tool list.
SHAPES = {
    "exchange": ("/v1/exchanges", JSON, exchange),
    "exchange in an array": ("/v1/exchanges", JSON, lambda tools: f"[{exchange(tools)}]"),
    "exchange, indented": ("/v1/exchanges", JSON, lambda tools: "{\n" + exchange(tools)[1:]),
    "outcomes": ("/v1/outcomes", JSON, exchange),
    "records": ("/v1/records", JSON, lambda tools: '{"catalogs":[{"id":"c","entries":' + tools + "}]}"),
    "LiteLLM": ("/v1/litellm", JSON, _litellm),
    "spans, JSON": (
        "/v1/traces",
        JSON,
        lambda tools: _otlp_json(tools, "resourceSpans", "scopeSpans", "spans", name="chat"),
    ),
    "logs, JSON": ("/v1/logs", JSON, lambda tools: _otlp_json(tools, "resourceLogs", "scopeLogs", "logRecords")),
    "spans, protobuf": ("/v1/traces", PROTOBUF, _spans),
    "logs, protobuf": ("/v1/logs", PROTOBUF, _logs),
}


def request_for(shape, tools):
    """The route, the headers and the body."""
    route, media_type, make = SHAPES[shape]
    body = make(tools)
    return route, {"Content-Type": media_type}, body if isinstance(body, bytes) else body.encode()
