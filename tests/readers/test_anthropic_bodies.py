import hashlib

import pytest

from tests.support.exchanges import (
    SEARCH_TOOL,
    SECRET,
    assistant,
    entries_of,
    hosted_result,
    hosted_search,
    message_events,
    messages,
    read,
    read_one,
    references,
    result,
    sse,
    tokens,
    tool,
    use,
    user,
)
from toolpin_collector.records import Call, Search, ToolResult


def test_a_server_side_search_is_no_call():
    content = [hosted_search("s1"), hosted_result("s1", "weather", "tide"), use("weather", "t1")]
    tools = [SEARCH_TOOL, tool("clock", cache_control={"type": "ephemeral"}), tool("weather", defer_loading=True)]
    record, batch = read_one(messages(content, tools=tools), keep_queries=True)
    assert record.searches == [Search(True, "s1", ["weather", "tide"], "weather")]
    assert record.calls == [Call("weather", "t1")]
    assert [(e.kind, e.unit, e.deferred, e.cache_marker) for e in batch.catalogs[record.catalog].entries] == [
        ("search", "none", False, False),
        ("function", "tool", False, True),
        ("function", "tool", True, False),
    ]
    assert sorted(definition.description for definition in batch.definitions.values()) == [
        "Does clock.",
        "Does weather.",
    ]


def test_searches_in_one_pass_make_one_round_trip_and_a_failed_one_is_empty():
    failed = hosted_result("s2") | {"content": {"type": "tool_search_tool_result_error", "error_code": "unavailable"}}
    content = [hosted_search("s1"), hosted_search("s2"), failed, hosted_result("s1", "a"), hosted_search("s3")]
    record, _ = read_one(messages(content))
    assert [(search.found, search.beside) for search in record.searches] == [(["a"], False), ([], True), (None, False)]


def test_a_result_whose_search_was_in_the_response_before_is_an_outcome():
    record, _ = read_one(messages([hosted_result("s0", "a")]))
    assert (record.searches, record.tool_results) == ([], [ToolResult("s0", found=["a"])])


def test_only_results_after_the_last_assistant_turn_are_outcomes():
    history = [
        user(),
        assistant(use("find", "t1")),
        user(result("t1", references("old"))),
        assistant(
            hosted_search("s1"), hosted_result("s1", "hosted"), use("find", "t2", query="rain"), use("old", "t3")
        ),
        user(result("t2", references("new")), result("t3", is_error=True)),
    ]
    record, _ = read_one(messages(history=history), keep_queries=True)
    assert record.loaded == ["old", "hosted"]
    assert record.tool_results == [
        ToolResult("t2", "find", failed=False, found=["new"], query="rain"),
        ToolResult("t3", "old", failed=True),
    ]


def test_the_query_of_a_custom_search_is_kept_when_it_finds_nothing():
    calls = [use("lookup", "t2", query="a"), use("find_tools", "t3", query="b"), use("web_search", "t4", query="c")]
    history = [user(), assistant(use("lookup", "t1")), user(result("t1", references("x")))]
    history += [assistant(*calls), user(*(result(call["id"]) for call in calls))]
    record, _ = read_one(messages(history=history), keep_queries=True)
    assert [result.query for result in record.tool_results] == ["a", "b", None]


def test_a_toolsets_own_configs_win_over_its_default():
    configs = {"search": {"defer_loading": False}, "drop": {"enabled": False}, "list": {"defer_loading": None}}
    toolset = {"type": "mcp_toolset", "mcp_server_name": "crm", "default_config": {"defer_loading": True}}
    content = [
        {"type": "mcp_tool_listing", "mcp_server_name": "crm", "tools": [tool("search")]},
        use("search", "m1", "mcp_tool_use") | {"server_name": "crm"},
        {"type": "mcp_tool_result", "tool_use_id": "m1", "is_error": True, "content": SECRET},
    ]
    record, batch = read_one(messages(content, tools=[toolset | {"configs": configs}]))
    assert [(e.name, e.kind, e.member, e.deferred) for e in batch.catalogs[record.catalog].entries] == [
        ("crm", "toolset", None, True),
        ("crm_search", "function", "search", False),
        ("crm_list", "function", "list", True),
    ]
    assert record.calls == [Call("crm_search", "m1", "crm", True, server_side=True, pass_index=0)]
    assert batch.definitions[entries_of(batch, record.supplied)["crm_search"].definition].description == "Does search."


def test_a_toolset_that_is_off_by_default_offers_only_what_it_turns_on():
    toolset = {"type": "mcp_toolset", "mcp_server_name": "crm", "default_config": {"enabled": False}}
    record, batch = read_one(messages(tools=[toolset | {"configs": {"a": {"enabled": True}, "b": {}}}]))
    assert list(entries_of(batch, record.catalog)) == ["crm_a"]


def test_the_providers_tools_are_called_by_the_name_they_are_offered_under():
    tools = [{"type": "code_execution_20260120", "name": "code_execution"}, {"type": "computer_toolset_20260801"}]
    content = [use("bash_code_execution", "s1", "server_tool_use"), use("zoom", "t1") | {"toolset_name": "computer"}]
    record, batch = read_one(messages(content, tools=tools))
    assert [call.name for call in record.calls] == list(entries_of(batch, record.catalog))


def test_tools_added_mid_conversation_are_loaded_until_removed():
    changes = [
        {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "a"}},
        {"type": "tool_addition", "tool": {"type": "mcp_tool_reference", "server_name": "crm", "name": "b"}},
        {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool("c")}},
        {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "a"}},
    ]
    record, batch = read_one(messages(history=[user(), {"role": "system", "content": changes}]))
    assert record.loaded == ["crm_b", "c"]
    assert list(entries_of(batch, record.supplied)) == ["c"]


def test_a_threads_continuation_inherits_its_tools():
    entry = messages(thread={"type": "continue", "previous_message_id": "msg_0"})
    del entry["request"]["tools"]
    record, _ = read_one(entry)
    assert (record.previous, record.inherits, record.catalog, record.session_key) == ("msg_0", True, None, None)


def test_every_request_of_a_conversation_has_one_session_key():
    opening, _ = read_one(messages([use("a", "t1")]))
    later, _ = read_one(messages(history=[user(), assistant(use("a", "t1")), user(result("t1"))]))
    other, _ = read_one(messages([use("a", "t9")]))
    assert opening.session_key == later.session_key == hashlib.sha256(f"{SECRET}\0t1".encode()).hexdigest()[:32]
    assert other.session_key != opening.session_key
    assert opening.step < later.step


@pytest.mark.parametrize(
    ("request_part", "scope"),
    [
        ({}, "none"),
        ({"system": [{"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}]}, "prefix"),
        ({"tools": [tool("a", cache_control={"type": "ephemeral"})]}, "prefix"),
        ({"cache_control": {"type": "ephemeral"}}, "conversation"),
        ({"history": [user({"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}})]}, "conversation"),
    ],
)
def test_cache_scope(request_part, scope):
    assert read_one(messages(**request_part))[0].cache_scope == scope


@pytest.mark.parametrize(
    ("message", "kind", "named"),
    [
        ("At least one tool must have defer_loading=false. All tools cannot be deferred.", "all_deferred", None),
        ("Tool reference 'mcp__x__y' not found in available tools", "missing_reference", "mcp__x__y"),
        ("Tools with defer_loading cannot have cache_control", "deferred_cache_control", None),
        ("Overloaded", "other", None),
    ],
)
def test_a_refused_request_is_stored_with_no_invented_tokens(message, kind, named):
    record, _ = read_one(messages() | {"status": 400, "response": {"type": "error", "error": {"message": message}}})
    assert (record.error, record.error_tool, record.model) == (kind, named, "claude-sonnet-4-6")
    assert tokens(record) == (None,) * 4


def test_compaction_is_billed_on_top_of_the_totals():
    passes = [
        {"type": "compaction", "input_tokens": 5000, "output_tokens": 100},
        {"type": "message", "input_tokens": 9},
    ]
    record, _ = read_one(messages(usage={"input_tokens": 9, "output_tokens": 1, "iterations": passes}))
    assert (record.uncached, record.output, record.first_pass) == (5009, 101, 9)


def test_a_streams_cumulative_usage_counts_once_and_keeps_the_first_pass():
    record, _ = read_one({"response_sse": sse(*message_events())}, keep_queries=True)
    assert (tokens(record), record.cache_write_long, record.first_pass) == ((1600, 300, 40, 90), 40, 1040)
    assert record.searches == [Search(True, "s1", ["weather"], "rain")]
    assert record.calls == [Call("weather", "t1")]


def test_a_stream_cut_short_has_no_output_count():
    record, _ = read_one({"response_sse": sse(*message_events()[:-1])[:-40]})
    assert (tokens(record), record.error) == ((700, 300, 40, None), None)


def test_an_error_in_a_stream_fails_the_request():
    record, _ = read_one({"response_sse": sse(message_events()[0], {"type": "error", "error": {"message": "x"}})})
    assert (record.id, record.error, record.uncached) == ("msg_s", "other", None)


def test_each_message_in_a_stream_is_a_request_and_none_gets_the_whole_latency():
    batch = read({"latency_ms": 900, "response_sse": sse(*message_events("msg_a"), *message_events("msg_b"))})
    assert [(record.id, record.output, record.latency) for record in batch.records] == [
        ("msg_a", 90, None),
        ("msg_b", 90, None),
    ]


def test_converse():
    spec = {"toolSpec": {"name": "weather", "description": "d", "inputSchema": {"json": {"type": "object"}}}}
    history = [user({"text": "hi"}), user({"toolResult": {"toolUseId": "t0", "status": "error", "content": []}})]
    request = {"modelId": "us.anthropic.claude-sonnet-4-6", "messages": history, "toolConfig": {"tools": [spec]}}
    response = {
        "output": {"message": assistant({"toolUse": {"toolUseId": "t1", "name": "weather", "input": {}}})},
        "usage": {"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 70},
    }
    record, batch = read_one({"request": request, "response": response})
    assert (record.api, record.platform, record.provider) == ("converse", "bedrock", "anthropic")
    assert (tokens(record), record.calls) == ((10, 70, None, 5), [Call("weather", "t1")])
    assert record.tool_results == [ToolResult("t0", failed=True)]
    assert [definition.parameters for definition in batch.definitions.values()] == ['{"type":"object"}']
