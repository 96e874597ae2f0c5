"""`instrument()` with no client, and boto3."""

import json

import httpx2
import pytest
from botocore.exceptions import ClientError

from tests.exporter.test_instrument import ASK, CALLS, TURN, ask, client_for
from tests.support.provider_mock import Call, ProviderMock, Turn
from tests.support.sdk_agents import MARKER
from toolpin_exporter import _catalogs, _destinations, _outbox, instrument, record, stats, uninstrument

MODEL = "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-6"
CONVERSE = {
    "modelId": MODEL,
    "system": [{"text": MARKER}],
    "messages": [{"role": "user", "content": [{"text": MARKER}]}],
    "toolConfig": {"tools": [{"toolSpec": {"name": "tool_1", "inputSchema": {"json": {"type": "object"}}}}]},
}
INVOKE = {"modelId": MODEL, "body": json.dumps({"anthropic_version": "bedrock-2023-05-31", "messages": []})}
BOTO_CALLS = {
    "converse": lambda client: client.converse(**CONVERSE)["output"],
    "converse-stream": lambda client: list(client.converse_stream(**CONVERSE)["stream"]),
    "invoke": lambda client: client.invoke_model(**INVOKE)["body"].read(),
    "invoke-in-pieces": lambda client: b"".join(client.invoke_model(**INVOKE)["body"].iter_chunks(7)),
    "invoke-stream": lambda client: list(client.invoke_model_with_response_stream(**INVOKE)["body"]),
}


@pytest.fixture(autouse=True)
def _no_metadata_service(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("api", CALLS)
def test_a_client_made_earlier_is_unchanged_and_reported(api, asynchronous, stream, collector, sent, monkeypatch):
    monkeypatch.setattr("tests.support.provider_replies.time", type("Clock", (), {"time": lambda: 1_800_000_000}))
    with ProviderMock(lambda request: TURN, compress=asynchronous) as provider:
        expected = ask(client_for(provider, api, asynchronous), api, stream)
        provider.numbers, client = iter([1]), client_for(provider, api, asynchronous)
        instrument(agent="support", url=collector.url)
        assert ask(client, api, stream) == expected
    (_, headers, body), (_, watched_headers, watched_body) = provider.received
    assert (watched_headers.keys(), watched_body) == (headers.keys(), body)
    [line] = sent()
    assert (line["agent"], line.get("platform")) == ("support", api if api in ("bedrock", "vertex") else None)
    assert "'name': 'tool_1'" in str(line["response"])
    assert len(line.get("search_ms", [])) == (stream and api != "chat")


@pytest.mark.parametrize("whole_process", [False, True])
@pytest.mark.parametrize("call", BOTO_CALLS)
def test_a_boto3_call_is_unchanged_and_reported(call, whole_process, collector, sent):
    with ProviderMock(lambda request: Turn(MARKER, [Call("tool_1", {"a": MARKER})])) as provider:
        client = provider.boto3()
        expected = BOTO_CALLS[call](client)
        provider.numbers = iter([1])
        instrument(None if whole_process else client, agent="support", url=collector.url)
        assert BOTO_CALLS[call](client) == expected
    [line] = sent()
    assert line["request"].get("modelId", line["request"].get("model")) == MODEL
    assert "'name': 'tool_1'" in str(line["response"])
    assert 80 in line["response"]["usage"].values()
    assert (line["platform"], len(line["response"]["request_id"])) == ("bedrock", 32)
    assert line["latency_ms"] > 0
    assert ("ttft_ms" in line) == call.endswith("stream")
    assert MARKER not in collector.wire


@pytest.mark.parametrize("call", ["converse", "converse-stream"])
def test_a_boto3_error_is_reported_and_still_raised(call, provider, collector, sent):
    instrument(url=collector.url)
    provider.script(Turn(status=400, error=MARKER))
    with pytest.raises(ClientError):
        BOTO_CALLS[call](provider.boto3())
    assert [(line["status"], line["error_kind"]) for line in sent()] == [(400, "other")]


def test_a_converse_stream_means_what_the_plain_answer_means(provider, collector, sent):
    client = instrument(provider.boto3(), url=collector.url)
    provider.script(*[Turn("An answer that comes in several pieces.")] * 2)
    BOTO_CALLS["converse"](client)
    record(CONVERSE, response_sse=BOTO_CALLS["converse-stream"](client), url=collector.url)
    lines = sent()
    for line in lines:
        line["response"].pop("request_id", None)
    assert [(line["response"], line["session_key"]) for line in lines] == [
        (lines[0]["response"], lines[0]["session_key"])
    ] * 3


def test_each_call_counts_once_under_the_nearest_settings(provider, collector, sent):
    instrument(agent="first", url=collector.url)
    instrument(agent="support", url=collector.url)
    provider.anthropic().messages.create(**ASK)
    instrument(provider.anthropic(), agent="billing", url=collector.url).messages.create(**ASK)
    BOTO_CALLS["converse"](instrument(provider.boto3(), agent="orders", url=collector.url))
    inner = httpx2.Client(trust_env=False)
    handing_on = httpx2.Client(transport=httpx2.MockTransport(inner.send))
    provider.anthropic(http_client=handing_on).messages.create(**ASK)
    assert [line["agent"] for line in sent()] == ["support", "billing", "orders", "support"]


def test_it_can_be_undone_even_under_another_wrapper(provider, collector, monkeypatch):
    original, client, seen = httpx2.Client.send, provider.anthropic(), []
    instrument(url=collector.url)
    with monkeypatch.context() as patch:
        ours = httpx2.Client.send
        patch.setattr(httpx2.Client, "send", lambda *given, **named: seen.append(1) or ours(*given, **named))
        uninstrument()
        client.messages.create(**ASK)
        assert (stats()["recorded"], len(seen)) == (0, 1)
        instrument(url=collector.url)
        client.messages.create(**ASK)
        assert (stats()["recorded"], len(seen)) == (1, 2)
    uninstrument()
    assert httpx2.Client.send is original


def test_other_requests_are_left_alone(collector):
    instrument(url=collector.url)
    survey = httpx2.Client(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, json={"id": MARKER})))
    survey.post("http://survey.invalid/responses", json={"input": MARKER})
    survey.post("http://survey.invalid/v1/messages", content=iter([b'{"model": 1}']))
    survey.post("http://survey.invalid/model/titan-embed/invoke", json={"inputText": MARKER})
    assert stats()["recorded"] == 0


def test_tool_lists_that_rotate_fill_the_queue_once_each(tmp_path, monkeypatch):
    monkeypatch.setattr(_outbox, "MAX_LINE_BYTES", 1 << 20)
    monkeypatch.setattr(_catalogs, "MAX_SEEN_BYTES", 1 << 16)
    for number in range(400):  # 40 lists of 10 KB
        tools = [{"name": f"tool_{number % 40}", "description": "x" * 10_000, "input_schema": {}}]
        record({**ASK, "tools": tools}, {"id": f"msg_{number}", "content": []}, file=tmp_path)  # a folder: never sent
    [outbox] = _destinations.outboxes.values()
    while outbox._captures:
        outbox.flush(0.01)
    assert (stats()["queued"], stats()["dropped"]) == (400, 0)
    assert len({id(line.catalog) for line in list(outbox._queue.lines)}) <= 40
