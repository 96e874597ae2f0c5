"""Claude Code's events, and the span of its tracing beta that repeats one of them."""

from toolpin_collector.readers.bridged import Bridges, add_bridged_result
from toolpin_collector.readers.clients.thread import version_in
from toolpin_collector.readers.format import Json
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.otlp.attributes import count, mapping, number, session_of, text
from toolpin_collector.readers.otlp.decoding import Span
from toolpin_collector.readers.otlp.naming import name_agent
from toolpin_collector.readers.price_terms import region_of, tier_of
from toolpin_collector.readers.values import instant, split_mcp_name
from toolpin_collector.records import Record, Search, ToolResult, content_id

_PREFIX = "claude_code."
_MAIN_THREAD = ("repl_main_thread", "sdk", "main")


def event_name(span: Span) -> str | None:
    """None unless this is from Claude Code."""
    for name in (span.name, span.body, span.attributes.get("event.name")):
        if isinstance(name, str) and name.startswith(_PREFIX):
            return name.removeprefix(_PREFIX)
    return text(span.attributes, "event.name") if span.resource.get("service.name") == "claude-code" else None


def read_event(event: str, span: Span, options: ReadOptions) -> Record | None:
    attributes = span.attributes
    end = span.end or span.start or instant(attributes.get("event.timestamp"))
    agent, naming = name_agent(span, options)
    session = session_of(attributes) or session_of(span.resource)
    record = Record(id="", agent=agent, naming=naming, source="claude-code-otel", host="claude-code", session=session)
    record.client_version = version_in(span.resource.get("service.version"))
    if session and (run := text(attributes, "agent_id")):
        record.session = f"{session}/{run}"  # as in the subagent's transcript
        record.parent_session = session
    if event == "tool_result":
        record.kind, record.start = "context", end
        # Only the request's own event says which kind of subagent it is.
        record.previous = text(attributes, "request_id") if text(attributes, "agent_id") else None
        _add_result(record, attributes)
        if record.tool_results:
            add_bridged_result(record, Bridges(options), attributes.get("tool_input"), None)
        record.id = content_id([session, end, text(attributes, "tool_use_id", "event.sequence", "tool_name")])
        return record
    # Without the request id, the span could not be told from the event for the same request.
    if event == "api_request" or (event == "llm_request" and text(attributes, "request_id")):
        return _request(record, attributes, end)
    return None


def _request(record: Record, attributes: Json, end: float | None) -> Record | None:
    origin = text(attributes, "query_source", "query_source_safe") or "main"
    if origin.startswith(("agent:", "subagent")):
        kind = text(attributes, "agent.name") or origin.rpartition(":")[2]
        record.agent += "/" + ("subagent" if kind in ("custom", "default", "") else kind)
    elif not origin.startswith(_MAIN_THREAD):
        return None  # titles, summaries and the like, which transcripts leave out too
    milliseconds, first_token = number(attributes, "duration_ms"), number(attributes, "ttft_ms")
    record.latency = None if milliseconds is None else milliseconds / 1000
    record.ttft = None if first_token is None else first_token / 1000
    record.start = end and end - (record.latency or 0)
    record.provider, record.api, record.model = "anthropic", "messages", text(attributes, "model")
    record.uncached, record.output = count(attributes, "input_tokens"), count(attributes, "output_tokens")
    record.cache_read = count(attributes, "cache_read_tokens")
    record.cache_write = count(attributes, "cache_creation_tokens")
    record.cache_write_long = count(attributes, "cache_creation_1h_tokens")
    record.tier = tier_of(attributes.get("speed"), attributes.get("service_tier"))
    record.region = region_of(attributes.get("inference_geo"))
    record.web_searches = count(attributes, "web_search_requests") or None
    record.request_id = text(attributes, "request_id")
    record.id = record.request_id or content_id([record.session, end, record.model, record.uncached, record.output])
    return record


def _add_result(record: Record, attributes: Json) -> None:
    name, call = text(attributes, "tool_name"), text(attributes, "tool_use_id")
    details = mapping(attributes.get("tool_parameters"))
    server, member = text(details, "mcp_server_name"), text(details, "mcp_tool_name")
    failed = {"true": False, "false": True}.get(str(attributes.get("success")).lower())
    if name == "ToolSearch":
        record.searches = [Search(server_side=False, id=call)]
        return
    if name == "mcp_tool":
        name = f"mcp__{server}__{member}" if server and member else None
        record.gaps = [] if name else ["mcp_names_hidden"]
    parts = split_mcp_name(name) if name else None
    record.tool_results = [ToolResult(call, name, parts[0] if parts else None, failed)]
