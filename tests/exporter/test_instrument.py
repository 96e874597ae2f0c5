import asyncio
import threading

import anthropic
import httpx2
import openai
import pytest

from tests.support.provider_mock import Call, ProviderMock, Search, Turn
from tests.support.sdk_agents import anthropic_tools
from toolpin_exporter import context, instrument, stats

ASK = {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}
CHAT = {"model": "gpt-5.4", "messages": ASK["messages"]}
TURN = Turn("A reply that is long enough for several pieces.", [Call("tool_1", {"a": 1})], [Search("q", ["tool_1"])])
CALLS = {
    "anthropic": lambda client: (client.messages.create, ASK),
    "bedrock": lambda client: (client.messages.create, ASK),
    "vertex": lambda client: (client.messages.create, ASK),
    "responses": lambda client: (client.responses.create, {"model": "gpt-5.4", "input": "Hello"}),
    "chat": lambda client: (client.chat.completions.create, CHAT),
}


def client_for(provider, api, asynchronous=False):
    return getattr(provider, "openai" if api in ("responses", "chat") else api)(asynchronous)


def ask(client, api, stream):
    create, request = CALLS[api](client)
    if api == "chat" and stream:
        request = {**request, "stream_options": {"include_usage": True}}

    async def ask_async():
        async with client:
            answer = await create(**request, stream=stream)
            return [event async for event in answer] if stream else [answer]

    if type(client).__name__.startswith("Async"):
        return asyncio.run(ask_async())
    answer = create(**request, stream=stream)
    return list(answer) if stream else [answer]


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("api", CALLS)
def test_a_call_is_unchanged_and_reported(api, asynchronous, stream, collector, sent, monkeypatch):
    monkeypatch.setattr("tests.support.provider_replies.time", type("Clock", (), {"time": lambda: 1_800_000_000}))
    with ProviderMock(lambda request: TURN, compress=asynchronous) as provider:
        expected = ask(client_for(provider, api, asynchronous), api, stream)
        provider.numbers = iter([1])
        client = instrument(client_for(provider, api, asynchronous), agent="support", url=collector.url)
        assert ask(client, api, stream) == expected
    (path, headers, body), (watched_path, watched_headers, watched_body) = provider.received
    assert (watched_path, watched_headers.keys(), watched_body) == (path, headers.keys(), body)
    [line] = sent()
    assert line["agent"] == "support"
    assert line["request"]["model"] == provider.exchanges[0]["request"]["model"]
    assert line.get("platform") == (api if api in ("bedrock", "vertex") else None)
    assert line["response"]["id"].endswith("000001")
    assert "'name': 'tool_1'" in str(line["response"])
    assert line["response"]["usage"]["completion_tokens" if api == "chat" else "output_tokens"] > 20
    assert line["latency_ms"] > 0
    assert ("ttft_ms" in line) == stream
    assert len(line.get("search_ms", [])) == (stream and api != "chat")


@pytest.mark.parametrize("api", ["anthropic", "bedrock", "responses"])
@pytest.mark.parametrize("compress", [False, True])
def test_each_search_in_a_stream_has_a_time(api, compress, collector, sent):
    with ProviderMock(compress=compress) as provider:
        provider.script(Turn("", [Call("tool_1")], [Search("a", seconds=0.05), Search("b", ["tool_1"], seconds=0.05)]))
        ask(instrument(client_for(provider, api), url=collector.url), api, stream=True)
    [line] = sent()
    assert len(line["search_ms"]) == 2
    assert 0 < sum(line["search_ms"]) <= line["latency_ms"] - line["ttft_ms"] + 0.5


def test_a_stream_keeps_its_first_pass_apart(provider, collector, sent):
    provider.script(TURN)
    ask(instrument(provider.anthropic(), url=collector.url), "anthropic", stream=True)
    [line] = sent()
    assert line["response"]["usage"]["input_tokens"] == 2 * line["first_pass_usage"]["input_tokens"]


@pytest.mark.parametrize("compress", [False, True])
def test_a_stream_closed_early_has_no_latency_or_output_count(compress, collector, sent):
    with ProviderMock(compress=compress) as provider:
        provider.script(Turn("Hello", searches=[Search("q", seconds=30)]))
        with instrument(provider.anthropic(), url=collector.url).messages.create(**ASK, stream=True) as events:
            next(events)
    [line] = sent()
    assert line["response"]["usage"]["input_tokens"] > 0
    assert "output_tokens" not in line["response"]["usage"]
    assert "latency_ms" not in line


def test_a_raw_bedrock_stream_keeps_its_frames(provider, collector, sent):
    client = instrument(provider.bedrock(), url=collector.url)
    with client.messages.with_streaming_response.create(**ASK, stream=True) as response:
        assert b":event-type" in response.read()
        assert response.elapsed.total_seconds() > 0
    assert sent()[0]["response"]["stop_reason"] == "end_turn"


@pytest.mark.parametrize("api", ["anthropic", "responses"])
@pytest.mark.parametrize("stream", [False, True])
def test_each_attempt_is_reported_once(api, stream, provider, collector, sent):
    provider.script(Turn(status=429), Turn("Done"))
    ask(instrument(client_for(provider, api), url=collector.url).with_options(max_retries=1), api, stream)
    assert [line["status"] for line in sent()] == [429, 200]
    assert len(provider.received) == 2


@pytest.mark.parametrize("stream", [False, True])
def test_the_three_tool_errors_are_named_and_still_raised(stream, provider, collector, sent):
    client = instrument(provider.anthropic(), url=collector.url)
    loaded, deferred = anthropic_tools("client")[1:3]
    result = {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "tool_reference", "tool_name": "gone"}]}
    for broken in (
        {"tools": [deferred]},
        {"tools": [loaded, {**deferred, "cache_control": {"type": "ephemeral"}}]},
        {"tools": [loaded], "messages": [{"role": "user", "content": [result]}]},
    ):
        with pytest.raises(anthropic.BadRequestError):
            client.messages.create(**ASK | broken, stream=stream)
    assert [(line["error_kind"], line.get("error_tool")) for line in sent()] == [
        ("all_deferred", None),
        ("deferred_cache_control", None),
        ("missing_reference", "gone"),
    ]


def test_other_endpoints_are_not_reported(provider, collector):
    client = instrument(provider.anthropic(), url=collector.url)
    assert client.messages.count_tokens(model="claude-sonnet-4-6", messages=ASK["messages"]).input_tokens
    assert stats()["recorded"] == 0


def test_clients_that_share_connections_keep_their_own_agents(provider, collector, sent):
    base = provider.openai()
    unwatched = base.with_options()
    support = instrument(base, agent="support", url=collector.url)
    billing = instrument(base, agent="billing", url=collector.url)
    assert support is base
    assert isinstance(billing, openai.OpenAI)
    for client in (support, billing, unwatched, support.with_options(http_client=httpx2.Client())):
        client.chat.completions.create(**CHAT)
    assert [line["agent"] for line in sent()] == ["support", "billing", "support"]


def test_azure_clients_are_reported(provider, collector, sent):
    client = openai.AzureOpenAI(api_key="fake", azure_endpoint=provider.url, api_version="2026-01-01")
    instrument(client, url=collector.url).chat.completions.create(**CHAT)
    assert sent()[0]["response"]["object"] == "chat.completion"


def test_a_test_transport_is_reported(collector, sent):
    message = {"id": "msg_1", "type": "message", "content": [], "usage": {"input_tokens": 3}}
    http_client = httpx2.Client(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, json=message)))
    instrument(anthropic.Anthropic(api_key="fake", http_client=http_client), url=collector.url).messages.create(**ASK)
    assert sent()[0]["response"] == message


def test_contexts_nest_and_end(provider, collector, sent):
    client = instrument(provider.anthropic(), agent="support", url=collector.url)
    with context(session=17):
        with context(agent="support/research"):
            events = client.messages.create(**ASK, stream=True)
        list(events)
        client.messages.create(**ASK)
    client.messages.create(**ASK)
    assert [(line["agent"], line.get("session"), "session_key" in line) for line in sent()] == [
        ("support/research", "17", False),
        ("support", "17", False),
        ("support", None, True),
    ]


def test_threads_and_tasks_keep_their_own_sessions(provider, collector, sent):
    client = instrument(provider.anthropic(), url=collector.url)
    async_client = instrument(provider.anthropic(asynchronous=True), url=collector.url)

    def in_thread(number):
        with context(session=number):
            client.messages.create(**ASK | {"max_tokens": number})

    async def in_task(number):
        with context(session=number):
            await asyncio.sleep(0)
            await async_client.messages.create(**ASK | {"max_tokens": number})

    async def tasks():
        async with async_client:
            await asyncio.gather(*map(in_task, range(9, 17)))

    threads = [threading.Thread(target=in_thread, args=(number,)) for number in range(1, 9)]
    for thread in threads:
        thread.start()
    asyncio.run(tasks())
    for thread in threads:
        thread.join()
    pairs = sorted((line["request"]["max_tokens"], line["session"]) for line in sent())
    assert pairs == [(number, str(number)) for number in range(1, 17)]


@pytest.mark.parametrize("part", ["_hooks._add_hooks", "_attempts._tap_class", "_outbox.Outbox.submit"])
def test_a_fault_in_the_exporter_stays_there(part, provider, collector, monkeypatch):
    client = instrument(provider.anthropic(max_retries=2), url=collector.url)
    monkeypatch.setattr(f"toolpin_exporter.{part}", lambda *arguments: 1 / 0)
    assert client.messages.create(**ASK).content[0].text == "Done."
    assert len(provider.received) == 1
    assert stats()["unreadable"] == 1


@pytest.mark.parametrize(("value", "recorded"), [("1", 0), ("True", 0), ("0", 1), ("false", 1), ("", 1)])
def test_a_variable_turns_it_off(value, recorded, provider, collector, monkeypatch):
    monkeypatch.setenv("TOOLPIN_DISABLED", value)
    client = instrument(provider.anthropic(), url=collector.url)
    client.messages.create(**ASK)
    assert stats()["recorded"] == recorded
    assert (type(client) is anthropic.Anthropic) == (not recorded)


@pytest.mark.parametrize(("url", "hint"), [("collector:8741", "http://"), ("http://127.0.0.1:port", "Port")])
def test_a_bad_url_is_a_warning(url, hint, provider, caplog):
    assert instrument(provider.anthropic(), url=url).messages.create(**ASK).id
    assert hint in caplog.text


def test_an_unknown_client_is_a_warning(collector, caplog):
    client = object()
    assert instrument(client, url=collector.url) is client
    assert "record()" in caplog.text
