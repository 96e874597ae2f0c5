"""Telling what a span or log record stands for. Each is read alone: `link.traces` joins them."""

from toolpin_collector.batch import Batch
from toolpin_collector.readers.bridged import Bridges, add_bridged_result
from toolpin_collector.readers.clients.copilot_thread import search_hits
from toolpin_collector.readers.format import Json
from toolpin_collector.readers.frameworks import framework_in
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.otlp import claude_code
from toolpin_collector.readers.otlp.attributes import session_of, text
from toolpin_collector.readers.otlp.catalogs import CLIENT_SEARCH_TOOLS, HOSTED_SEARCH_TOOLS, add_catalog
from toolpin_collector.readers.otlp.decoding import DETAILS_EVENT, Span
from toolpin_collector.readers.otlp.marks import has_labels
from toolpin_collector.readers.otlp.messages import chosen_calls
from toolpin_collector.readers.otlp.model_calls import is_model_call, read_model_call
from toolpin_collector.readers.otlp.naming import COPILOT_SERVICE, name_agent
from toolpin_collector.records import Record, Search, ToolResult, content_id

_SCOPES = {"ai": "vercel-ai", "gen_ai": "vercel-ai"}
_HOSTED_IDS = ("srvtoolu_", "tsc_")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "input.value", "ai.toolCall.args", "tool_arguments")
_RESULTS = ("gen_ai.tool.call.result", "output.value", "ai.toolCall.result", "tool_response")
_MERGED_TOOLS = "(merged tools)"  # Google ADK's summary of parallel calls, which have spans of their own too


def read_span(span: Span, options: ReadOptions, batch: Batch) -> Record | None:
    """None for a span that says nothing about models, tools or sessions."""
    if (event := claude_code.event_name(span)) is not None:
        return claude_code.read_event(event, span, options)
    agent, naming = name_agent(span, options)
    source = _source(span)
    record = Record(
        id="",
        agent=agent,
        naming=naming,
        source=source,
        host="copilot" if source == "copilot-otel" else "api",
        framework=_SCOPES.get(span.scope) or framework_in(span.scope),
        session=session_of(span.attributes) or session_of(span.resource),
        trace=span.trace,
        span=span.id,
        parent_span=span.parent,
        start=span.start,
        latency=span.seconds,
    )
    if not (_read_log if span.is_log else _read_span)(span, record, options, batch):
        return None
    # A log record has no id of its own. An id that equals `span` tells the link that no response id was given.
    own_id = span.id or content_id([span.parent, span.start, span.name, str(span.attributes), str(span.body)])
    record.id, record.span = record.id or own_id, own_id if span.trace else None
    return record


def _source(span: Span) -> str:
    attributes = span.attributes
    if span.resource.get("service.name") == COPILOT_SERVICE:
        return "copilot-otel"
    if "openinference.span.kind" in attributes or "llm.model_name" in attributes:
        return "openinference"
    if any(key.startswith("github.copilot.") for key in attributes):
        return "copilot-otel"
    if "llm.request.type" in attributes or any(key.startswith("traceloop.") for key in attributes):
        return "openllmetry"
    return "otel-genai"


def _read_log(span: Span, record: Record, options: ReadOptions, batch: Batch) -> bool:
    event = span.name or text(span.attributes, "event.name")
    if event == DETAILS_EVENT:
        return is_model_call(span.attributes) and read_model_call(span, record, options, batch)
    record.kind = "context"
    record.tool_results = chosen_calls(span.body) if event == "gen_ai.choice" else []
    return bool(record.tool_results)


def _read_span(span: Span, record: Record, options: ReadOptions, batch: Batch) -> bool:
    if is_model_call(span.attributes):
        return read_model_call(span, record, options, batch)
    record.kind = "context"
    if name := _tool_name(span):
        _read_tool(span, name, record, options)
        return name != _MERGED_TOOLS
    if "gen_ai.tool.definitions" in span.attributes:
        add_catalog(span, record, batch)
    return bool(span.trace and (record.catalog or session_of(span.attributes) or has_labels(span)))


def _tool_name(span: Span) -> str | None:
    attributes = span.attributes
    kind = text(attributes, "openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind")
    name = text(attributes, "gen_ai.tool.name", "ai.toolCall.name")
    if (kind or "").lower() not in ("tool", "execute_tool"):
        return None if kind else name
    return name or text(attributes, "tool.name", "traceloop.entity.name") or span.name.removeprefix("execute_tool ")


def _read_tool(span: Span, name: str, record: Record, options: ReadOptions) -> None:
    call = text(span.attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
    if name in CLIENT_SEARCH_TOOLS:
        found = search_hits(span.attributes.get("gen_ai.tool.call.result")) if record.host == "copilot" else None
        record.searches = [Search(server_side=False, id=call, found=found)]
    elif name in HOSTED_SEARCH_TOOLS and (call or "").startswith(_HOSTED_IDS):
        record.searches = [Search(server_side=True, id=call)]  # the Vercel AI SDK gives these a span too
    else:
        failed = span.error is not None or "error.type" in span.attributes
        server = _copilot_server(span.attributes, name) if record.host == "copilot" else None
        record.tool_results = [ToolResult(call, name, server, failed)]
        arguments, result = (
            next(filter(None, map(span.attributes.get, keys)), None) for keys in (_ARGUMENTS, _RESULTS)
        )
        add_bridged_result(record, Bridges(options), arguments, result)


def _copilot_server(attributes: Json, name: str) -> str | None:
    """The attribute for the server is a hash unless content is captured, but the tool's full name starts with it."""
    member = text(attributes, "github.copilot.tool.parameters.mcp_tool_name")
    server = name.removesuffix(f"-{member}") if member and name.endswith(f"-{member}") else name.rpartition("-")[0]
    return server or None
