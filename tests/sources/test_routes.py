"""OTLP over HTTP, as the specification asks and as real instrumentation sends it."""

import gzip
import json

import pytest
from google.rpc.status_pb2 import Status
from openinference.instrumentation.anthropic import AnthropicInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import toolpin_exporter
from tests.support.provider_mock import ProviderMock
from tests.support.sdk_agents import AGENTS, MARKER, run_session
from tests.support.server import Server
from tests.support.spans import (
    chat,
    counts_at,
    counts_of,
    event,
    files_holding,
    logs,
    marker_places,
    protobuf,
    span,
    traces,
)

JSON, PROTOBUF = {"Content-Type": "application/json"}, {"Content-Type": "application/x-protobuf"}
MIXED = traces(
    span("good", 0, 1, chat(note=MARKER)), span("bad", 0, 1, chat(MARKER)), span("http", 0, 1, {"url": MARKER})
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("otlp"), ingest_token="i", admin_token="a", collect_only=True) as running:
        yield running


@pytest.fixture(scope="module")
def no_content_in_the_tables(server):
    """Reading every table is slow, so it is done once, after the tests that ask for it."""
    yield
    assert not marker_places(server, MARKER)


@pytest.fixture(scope="module")
def provider():
    with ProviderMock() as mock:
        yield mock


@pytest.mark.parametrize("route", ["/v1/traces", "/v1/logs"])
@pytest.mark.parametrize(("headers", "empty"), [(JSON, b"{}"), (PROTOBUF, b"")])
def test_an_empty_export_succeeds_in_its_own_encoding(server, route, headers, empty):
    answer = server.post(route, content=empty, headers=headers)
    assert (answer.status_code, answer.content, answer.headers["content-type"]) == (200, empty, headers["Content-Type"])


def test_a_bad_span_is_a_partial_success(server):
    message = "span 2: gen_ai.usage.input_tokens is not a number of 0 or more"
    zipped = server.post(
        "/v1/traces", content=gzip.compress(protobuf(MIXED)), headers=PROTOBUF | {"Content-Encoding": "gzip"}
    )
    partial = ExportTraceServiceResponse.FromString(zipped.content).partial_success
    assert (zipped.status_code, partial.rejected_spans, partial.error_message) == (200, 1, message)
    assert server.post("/v1/traces", json=MIXED).json() == {
        "partialSuccess": {"rejectedSpans": "1", "errorMessage": message}
    }
    assert counts_at(server, "support")["requests"] == 1
    assert not marker_places(server, MARKER)


def test_logs_are_stored_without_their_content(server):
    request = {"request_id": "req_1", "model": "claude-opus-5", "input_tokens": 7, "user.email": MARKER}
    export = logs(
        event(0, {"prompt": MARKER}, "claude_code.user_prompt"),
        event(1, request | {"session.id": "s1"}, "claude_code.api_request"),
        event(
            2,
            {"session.id": "s1", "tool_name": "Bash", "tool_input": MARKER, "error": MARKER},
            "claude_code.tool_result",
        ),
        event(3, {"input_tokens": -1}, "claude_code.api_request"),
        service="events",
    )
    answer = server.post("/v1/logs", content=protobuf(export), headers=PROTOBUF)
    assert ExportLogsServiceResponse.FromString(answer.content).partial_success.rejected_log_records == 1
    assert counts_at(server, "events").items() >= {"requests": 1, "prompt": 7, "calls": {"Bash": 1}}.items()
    assert not marker_places(server, MARKER)


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (protobuf(MIXED)[:-9], PROTOBUF, 400),
        (f'{{"resourceSpans": "{MARKER}"}}', JSON, 400),
        (f'["{MARKER}"]', JSON, 400),
        (f"{{{MARKER}", JSON, 400),
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (gzip.compress(bytes(65 * 2**20), 1), PROTOBUF, 413),
    ],
    ids=["cut", "shape", "array", "broken", "type", "inflated"],
)
def test_a_refusal_is_a_status_message(server, body, headers, status):
    answer = server.post("/v1/traces", content=body, headers=headers)
    message = Status.FromString(answer.content).message if headers is PROTOBUF else answer.json()["message"]
    assert (answer.status_code, bool(message), MARKER in message) == (status, True, False)


def tracing_to(server, service):
    tracing = TracerProvider(resource=Resource.create({"service.name": service}))
    exporter = OTLPSpanExporter(
        f"{server.url}/v1/traces", headers={"Authorization": "Bearer i"}, timeout=120, compression=Compression.Gzip
    )
    tracing.add_span_processor(BatchSpanProcessor(exporter, max_export_batch_size=2))
    return tracing


@pytest.mark.usefixtures("no_content_in_the_tables")
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("agent", AGENTS)
def test_openinference_and_the_exporter_agree_and_count_once(server, provider, tmp_path, agent, stream):
    name, sdk, exported = f"{agent}-{stream}", AGENTS[agent][0], tmp_path / "exported.jsonl"
    tracing = tracing_to(server, name)
    instrumentor = AnthropicInstrumentor() if sdk == "anthropic" else OpenAIInstrumentor()
    instrumentor.instrument(tracer_provider=tracing)
    provider.exchanges.clear()
    try:
        client = toolpin_exporter.instrument(getattr(provider, sdk)(), name, file=exported)
        for number in range(2):
            run_session(provider, client, agent, number, stream)
    finally:
        instrumentor.uninstrument()
        tracing.shutdown()
    assert toolpin_exporter.flush(120)
    on_the_wire = counts_of(provider.exchanges)
    assert (on_the_wire["sessions"], on_the_wire["requests"]) == (2, 6)
    assert counts_of(map(json.loads, exported.read_text().splitlines())) == on_the_wire
    assert counts_at(server, name) == on_the_wire
    receipt = server.post("/v1/exchanges", content=exported.read_bytes()).json()
    assert (receipt["accepted"], receipt["duplicates"]) == (0, 6)
    assert counts_at(server, name) == on_the_wire
    assert not files_holding(server, MARKER)


@pytest.mark.usefixtures("no_content_in_the_tables")
@pytest.mark.parametrize("with_openinference", [False, True])
def test_the_anthropic_sdks_own_spans(server, provider, with_openinference):
    name = f"native-{with_openinference}"
    tracing, instrumentor = tracing_to(server, name), AnthropicInstrumentor()
    provider.exchanges.clear()
    if with_openinference:
        instrumentor.instrument(tracer_provider=tracing)
    try:
        client = provider.anthropic(open_telemetry={"tracer_provider": tracing, "traces": {"content_mode": "content"}})
        run_session(provider, client, "messages", 0, stream=False)
    finally:
        if with_openinference:
            instrumentor.uninstrument()
        tracing.shutdown()
    expected = counts_of(provider.exchanges)
    if not with_openinference:
        expected["calls"]["lookup"] = expected["calls"].pop("wiki_lookup")  # these spans leave out the MCP server
        del expected["deferred"]
    assert counts_at(server, name).items() >= expected.items()
    assert not files_holding(server, MARKER)
