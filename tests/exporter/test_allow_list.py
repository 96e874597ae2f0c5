import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.provider_mock import Turn
from tests.support.sdk_agents import AGENTS, MARKER, SCHEMA, anthropic_tools, run_session
from toolpin_exporter import instrument, record, stats
from toolpin_exporter._capture import Capture
from toolpin_exporter._catalogs import Catalogs
from toolpin_exporter._lines import make_line

USER = {"role": "user", "content": "Hello"}
MESSAGE = {"id": "msg_1", "type": "message", "content": [{"type": "text", "text": "Hi"}]}
MARK = {"cache_control": {"type": "ephemeral"}}


def line_for(request, response=MESSAGE, chunks=None, catalogs=None):
    capture = Capture(json.dumps(request, separators=(",", ":")).encode(), None, None, keep_queries=False)
    capture.headers = {"content-type": "text/event-stream" if chunks else "application/json"}
    capture.chunks = chunks or [(0.0, json.dumps(response).encode())]
    line = make_line(1, capture, catalogs or Catalogs())
    return json.loads(line.with_tools() if line.catalog else line.json)


def timed(*events):
    return [(float(at), f"data: {json.dumps(event)}\r\n\r\n".encode()) for at, event in events]


def key(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@pytest.mark.parametrize("keep_queries", [False, True])
@pytest.mark.parametrize("agent", AGENTS)
def test_nothing_planted_leaves_but_queries_when_asked(agent, keep_queries, provider, collector, sent, caplog):
    client = getattr(provider, AGENTS[agent][0])(api_key=f"{MARKER}-key")
    instrument(client, url=collector.url, keep_queries=keep_queries)
    for number in range(2):
        run_session(provider, client, agent, number, stream=bool(number))
    plain, streamed = sent()[:3], sent()[3:]
    assert MARKER not in collector.wire.replace(f"{MARKER}-query", "") + caplog.text
    for session in (plain, streamed):
        assert (f"{MARKER}-query" in str(session)) == (keep_queries and agent != "chat")
        keys = [line.get("session_key") for line in session]
        assert keys[0]
        assert keys[1:] == [None if agent == "responses-chained" else keys[0]] * 2
    assert plain[0]["session_key"] != streamed[0]["session_key"]


def test_an_error_message_stays_behind(provider, collector, sent):
    provider.script(Turn(status=400, error=f"messages.0: '{MARKER}' is not valid"))
    with pytest.raises(Exception, match=MARKER):
        instrument(provider.openai(), url=collector.url).responses.create(model="gpt-5.4", input=MARKER)
    assert sent()[0]["error_kind"] == "other"
    assert MARKER not in collector.wire


CONTENT_KEYS = [
    "text",
    "input",
    "arguments",
    "output",
    "thinking",
    "data",
    "source",
    "url",
    "summary",
    "a_future_field",
]
BLOCK_TYPES = st.sampled_from(
    [
        *["text", "tool_use", "server_tool_use", "mcp_tool_result", "tool_result", "web_search_tool_result"],
        *["compaction", "function_call", "function_call_output", "mcp_call", "tool_search_call", "tool_search_output"],
        *["additional_tools", "tool_addition", "mcp_list_tools", "reasoning", "a_future_call", "a_future_type"],
    ]
)
CONTENT = st.recursive(
    st.just(MARKER),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*CONTENT_KEYS, MARKER]), inner),
    max_leaves=3,
)
EXTRAS = st.dictionaries(st.sampled_from([*CONTENT_KEYS, "content", "error", "tool", "tools", "caller"]), CONTENT)
BLOCKS = st.lists(st.builds(lambda kind, extras: {"type": kind, "id": "x", **extras}, BLOCK_TYPES, EXTRAS), max_size=4)


@given(BLOCKS, BLOCKS, EXTRAS)
def test_content_under_any_block_or_unknown_field_stays_behind(history, answer, extras):
    messages = [{"role": role, "content": history} for role in ("user", "assistant", "user", "assistant", "user")]
    tools = [{**extras, "type": "a_future_tool", "name": "future"}]
    anthropic = line_for({**extras, "tools": tools, "messages": messages}, {**extras, **MESSAGE, "content": answer})
    openai = line_for({**extras, "tools": tools, "input": history}, {**extras, "object": "response", "output": answer})
    assert len(anthropic["response"]["content"]) == len(openai["response"]["output"]) == len(answer)
    assert MARKER not in json.dumps([anthropic, openai])


def test_history_keeps_only_the_last_turn_and_what_loaded_tools():
    def turn(number, content):
        use = {"type": "tool_use", "id": f"t{number}", "name": "find"}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": content}
        return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]

    found = turn(1, [{"type": "tool_reference", "tool_name": "a"}])
    added = {"role": "system", "content": [{"type": "tool_addition", "tool": {"type": "tool_reference", "name": "b"}}]}
    line = line_for({"messages": [USER, *found, *turn(2, "text"), added, *turn(3, "text")]})
    last = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t3"}]}
    assert line["request"]["messages"] == [found[1], added, turn(3, "")[0], last]


@pytest.mark.parametrize(
    ("request_parts", "scope"),
    [
        ({}, "none"),
        ({"system": [{"type": "text", "text": "x", **MARK}]}, "prefix"),
        ({"tools": anthropic_tools("server")}, "prefix"),
        ({"tools": [{"name": "a", "input_schema": {"properties": MARK}}]}, "none"),
        (MARK, "conversation"),
        ({"messages": [{"role": "user", "content": [{"type": "text", "text": "x", **MARK}]}, USER]}, "conversation"),
    ],
)
def test_cache_scope(request_parts, scope):
    assert line_for({"messages": [USER], **request_parts})["cache_scope"] == scope


def test_the_session_key_is_the_first_message_and_the_first_answer():
    parts = [{"type": "text", "text": "a"}, {"type": "image"}, {"type": "text", "text": "b\ud83d"}]
    opening = [{"role": "user", "content": parts}]
    later = [*opening, {"role": "assistant", "content": "Hi"}, USER]
    other_answer = {**MESSAGE, "content": [*MESSAGE["content"], {"type": "tool_use", "id": "t1"}]}
    assert line_for({"messages": opening})["session_key"] == key("a\nb?\0Hi")
    assert line_for({"messages": later}, other_answer)["session_key"] == key("a\nb?\0Hi")
    assert line_for({"messages": opening}, other_answer)["session_key"] == key("a\nb?\0t1")
    assert "session_key" not in line_for({"messages": opening, "thread": {"previous_message_id": "msg_0"}})


@pytest.mark.parametrize("agent", ["messages", "responses", "chat"])
def test_a_streamed_text_answer_gives_the_same_session_key(agent, provider, collector, sent):
    kind, loop, _, _ = AGENTS[agent]
    client = instrument(getattr(provider, kind)(), url=collector.url)
    provider.model = lambda request: Turn('A "quoted" answer,\nin several pieces: é😀' * 3)
    for stream in (False, True):
        loop(client, 0, stream=stream)
    assert [line["session_key"] for line in sent()] == [key(f"{MARKER}-prompt é 0\0{provider.model(None).text}")] * 2


def start(index, kind, **fields):
    return {"type": "content_block_start", "index": index, "content_block": {"type": kind, **fields}}


SEARCHING = timed(
    (100, {"type": "message_start", "message": {**MESSAGE, "content": [], "usage": {"input_tokens": 7}}}),
    (200, start(0, "server_tool_use", name="tool_search_tool_regex")),
    (250, {"type": "content_block_delta", "index": 0, "delta": {"partial_json": "{}"}}),
    (400, start(1, "tool_search_tool_result")),
    (900, start(2, "server_tool_use", name="web_search")),
    (950, start(3, "web_search_tool_result")),
    (1000, start(4, "server_tool_use", name="tool_search_tool_regex")),
    (1100, start(5, "tool_search_tool_result")),
    (1300, {"type": "message_delta", "delta": {}, "usage": {"input_tokens": None, "output_tokens": 5}}),
)


@given(st.integers(1, 200))
def test_search_times_do_not_depend_on_how_the_bytes_are_cut(size):
    chunks = [(at, data[cut : cut + size]) for at, data in SEARCHING for cut in range(0, len(data), size)]
    line = line_for({"messages": [USER]}, chunks=chunks)
    assert (line["ttft_ms"], line["search_ms"]) == (200, [700, 300])
    assert line["response"]["usage"] == {"input_tokens": 7, "output_tokens": 5}


def test_an_error_inside_a_stream_is_an_error():
    failure = timed((500, {"type": "error", "error": {"type": "overloaded_error", "message": MARKER}}))
    line = line_for({"messages": [USER]}, chunks=SEARCHING[:2] + failure)
    assert (line["error_kind"], line["response"]["error"]) == ("other", {"type": "overloaded_error"})
    assert "search_ms" not in line


@given(st.lists(st.tuples(st.sampled_from("ab"), st.permutations(["tools", "messages", "other"]), st.text("xy"))))
def test_a_remembered_catalog_is_never_taken_for_another(requests):
    tools = {name: [{"name": name, "input_schema": SCHEMA}] for name in "ab"}
    catalogs = Catalogs()
    for name, order, text in requests:
        parts = {"tools": tools[name], "messages": [{**USER, "content": text}], "other": {"tools": tools["a"]}}
        assert line_for({part: parts[part] for part in order}, catalogs=catalogs)["request"]["tools"] == tools[name]


def test_record_takes_objects_text_and_streams(provider, collector, sent):
    request = {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": [USER]}
    message = provider.anthropic().messages.create(**request)
    list(provider.anthropic().messages.create(**request, stream=True))
    record(request, message, url=collector.url, session="s", timestamp=0, latency_ms=12)
    record(json.dumps(request), message.to_json().encode(), url=collector.url)
    record(request, response_sse=provider.exchanges[1]["response_sse"], url=collector.url)
    request["model"] = "changed afterwards"
    first, second, third = sent()
    assert (first["timestamp"], first["latency_ms"], first["session"]) == ("1970-01-01T00:00:00Z", 12, "s")
    assert first["response"] == second["response"] == third["response"] | {"id": message.id}
    assert third["request"]["model"] == "claude-sonnet-4-6"
    assert not third.keys() & {"latency_ms", "ttft_ms"}


def test_record_counts_what_it_cannot_read(collector, sent, caplog):
    circular = {"messages": []}
    circular["messages"].append(circular)
    for request in (circular, f"{MARKER} is not JSON", [MARKER], {"contents": MARKER}, None, "[" * 100_000):
        record(request, url=collector.url)
    record({"messages": [USER]}, MESSAGE, url=collector.url)
    assert len(sent()) == 1
    assert stats()["unreadable"] == 6
    assert MARKER not in caplog.text
