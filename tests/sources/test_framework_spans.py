"""Spans in the shapes that agent frameworks write. tests/integration runs the frameworks themselves."""

import json

import pytest

from tests.support.spans import EPOCH, SCHEMA, chat, definitions, linked, offered, read, span, summary, tool, traces
from toolpin_analysis.advice.obstacles import calls_unknown
from toolpin_analysis.counts.gaps import find_gaps
from toolpin_collector.readers.exchange import read_body
from toolpin_collector.readers.options import ReadOptions

SEARCH_TOOL = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
AS_SENT = [SEARCH_TOOL, {"name": "refund", "input_schema": SCHEMA, "defer_loading": True}]
CALL = {"type": "tool_call", "id": "toolu_1", "name": "refund"}


def scoped(scope, *spans):
    export = traces(*spans)
    export["resourceSpans"][0]["scopeSpans"][0]["scope"] = {"name": scope}
    return read(export)


def reply(*parts):
    return {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": list(parts)}]), "session.id": "s"}


def hosted_search(name, **result):
    ids = {"id": "srvtoolu_1", "name": name}
    return {"type": "tool_call", **ids}, {"type": "tool_call_response", **ids, **result}


def openinference(**more):
    listed = {f"llm.tools.{n}.tool.json_schema": json.dumps(each) for n, each in enumerate(AS_SENT)}
    call = "llm.output_messages.0.message.tool_calls.0.tool_call"
    counts = {"llm.model_name": "claude-sonnet-4-6", "llm.token_count.prompt": 100, "llm.token_count.completion": 10}
    made = {f"{call}.function.name": "refund", f"{call}.id": "toolu_1"}
    return {"openinference.span.kind": "LLM", "session.id": "s", **listed, **counts, **made, **more}


def gap_codes(evidence):
    return [gap.code for gap in find_gaps(evidence)]


@pytest.mark.parametrize(
    ("stated", "metadata"),
    [
        (7, {"anthropic": {"usage": {"input_tokens": 7, "cache_creation_input_tokens": 900, "output_tokens": 1}}}),
        (7, {"anthropic": {"cacheCreationInputTokens": 900}}),
        (907, {"anthropic": {"cacheCreationInputTokens": 900}}),
        (7, {"bedrock": {"usage": {"cacheWriteInputTokens": 900}}}),
    ],
)
def test_vercels_cache_writes_are_in_the_providers_metadata(stated, metadata):
    pairs = chat(stated, 55, **{"ai.response.providerMetadata": json.dumps(metadata)})
    (record,) = scoped("ai", span("call", 0, 1, pairs)).records
    assert (record.uncached, record.cache_write, record.output) == (7, 900, 55)


@pytest.mark.parametrize("scope", ["ai", "gen_ai"])
def test_vercel_states_the_flag_as_a_providers_option(scope):
    tools = [
        {"type": "provider", "name": "lookup", "id": "anthropic.tool_search_regex_20251119"},
        {"type": "function", "name": "track", "inputSchema": SCHEMA},
        {"name": "refund", "inputSchema": SCHEMA, "providerOptions": {"anthropic": {"deferLoading": True}}},
    ]
    search = hosted_search("lookup", response=[{"type": "tool_reference", "toolName": "refund"}])
    pairs = chat(**reply(*search, CALL), **{"gen_ai.tool.definitions": json.dumps(tools)})
    evidence = linked(scoped(scope, span("call", 0, 1, pairs)))
    assert offered(evidence) == {"lookup": False, "track": False, "refund": True}
    assert (summary(evidence)["found"], evidence.framework, gap_codes(evidence)) == (["refund"], "vercel-ai", [])
    assert evidence.searches.server_side.all()


def test_pydantic_ai_states_the_flag_among_its_request_parameters():
    tools = [{"name": name, "parameters_json_schema": SCHEMA} for name in ("track", "refund")]
    parameters = {"function_tools": tools, "native_tools": [{"kind": "tool_search"}]}
    parameters["tool_visibility"] = {"track": "visible", "refund": "deferred"}
    search = hosted_search("tool_search", result={"discovered_tools": [{"name": "refund"}]})
    pairs = chat(
        **reply(*search, CALL), **definitions("track", "refund"), model_request_parameters=json.dumps(parameters)
    )
    evidence = linked(scoped("pydantic-ai", span("call", 0, 1, pairs)))
    assert offered(evidence) == {"track": False, "refund": True, "tool_search": False}
    assert (summary(evidence)["found"], gap_codes(evidence)) == (["refund"], [])


def test_langchain_keeps_the_searches_that_openinference_drops():
    found = {"tool_references": [{"type": "tool_reference", "tool_name": "refund"}]}
    content = [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": SEARCH_TOOL["name"], "input": {}},
        {"type": "tool_search_tool_result", "tool_use_id": "srvtoolu_1", "content": found},
        {"type": "tool_use", "id": "toolu_1", "name": "refund"},
    ]
    message = {"content": content, "id": "lc_run--1", "response_metadata": {"model_provider": "anthropic"}}
    output = json.dumps({"generations": [[{"message": {"kwargs": message}}]]})
    pairs = openinference(**{"output.value": output})
    evidence = linked(scoped("openinference.instrumentation.langchain", span("call", 0, 1, pairs)))
    assert [summary(evidence)[key] for key in ("found", "calls", "prompt")] == [["refund"], {"refund": 1}, 100]
    assert gap_codes(evidence) == []


def test_a_source_that_drops_searches_says_so_and_gets_no_verdict():
    evidence = linked(read(traces(span("call", 0, 1, openinference()))))
    assert gap_codes(evidence) == ["searches_unlogged"]
    assert calls_unknown(evidence)


def test_a_tool_called_after_a_search_with_no_result_is_not_taken_for_a_pin():
    pairs = chat(**reply(hosted_search(SEARCH_TOOL["name"])[0], CALL), **definitions("track", "refund"))
    evidence = linked(scoped("litellm", span("call", 0, 1, pairs)))
    assert offered(evidence) == {"track": True, "refund": True}
    assert "generic_api" in find_gaps(evidence)[-1].remedy


def test_a_span_with_no_id_and_the_sdks_own_in_another_trace_are_one_request():
    spans = []
    for number in range(3):  # alike in all but time; the first has the SDK's span alone
        spans.append(span("sdk", number, number + 0.5, chat(response=f"msg_{number}"), trace=f"sdk {number}"))
        if number:
            spans.append(span("wrapper", number, number + 0.5, openinference(), trace=f"own {number}"))
    evidence = linked(read(traces(*spans)))
    assert summary(evidence)["requests"] == 3
    assert sorted(evidence.requests.time[evidence.sessions.known[evidence.requests.session]] - EPOCH) == [1, 2]


@pytest.mark.parametrize(("output", "requests"), [(10, 1), (11, 2)])
def test_the_exporters_copy_of_a_span_with_no_id_is_told_by_its_counts(output, requests):
    usage = {"inputTokens": 100, "outputTokens": output}
    response = {"request_id": "r1", "output": {"message": {"role": "assistant", "content": []}}, "usage": usage}
    line = {"agent": "support", "timestamp": EPOCH + 0.3, "request": {"modelId": "claude"}, "response": response}
    exported = read_body(json.dumps(line).encode(), ReadOptions())
    assert summary(linked(exported, scoped("strands", span("call", 0, 1, chat()))))["requests"] == requests


def test_a_search_that_the_application_runs_stays_a_call_as_in_the_exporters_copy():
    tools = [{"name": "look_up", "tool_kind": "tool-search"}, {"name": "refund", "defer_loading": True}]
    parameters = json.dumps({"function_tools": tools, "tool_visibility": {}})
    call = {"id": "toolu_1", "name": "look_up"}
    pairs = chat(response="msg_1", **reply({"type": "tool_call", **call}), model_request_parameters=parameters)
    (record,) = scoped("pydantic-ai", span("call", 0, 1, pairs)).records
    assert ([each.name for each in record.calls], record.searches) == (["look_up"], [])


def test_the_tool_span_of_a_providers_search_is_that_search_and_no_tool():
    search = hosted_search("tool_search", response=[{"type": "tool_reference", "toolName": "refund"}])
    spans = span("call", 0, 1, chat(**reply(*search, CALL))), span("run", 0.5, 0.6, tool("tool_search", "srvtoolu_1"))
    evidence = linked(scoped("gen_ai", *spans))
    assert (summary(evidence)["searches"], [each.name for each in evidence.tools]) == (1, ["refund"])


def test_the_result_of_the_applications_own_search_shows_that_none_was_lost():
    tools = [{"name": "look_up", "tool_kind": "tool-search"}, {"name": "refund", "defer_loading": True}]
    listed = {"model_request_parameters": json.dumps({"function_tools": tools, "tool_visibility": {}})}
    result = {"type": "tool_call_response", "id": "toolu_0", "result": {"discovered_tools": [{"name": "refund"}]}}
    asking = chat(**reply({"type": "tool_call", "id": "toolu_0", "name": "look_up"}), **listed)
    calling = chat(**reply(CALL), **listed, **{"gen_ai.input.messages": json.dumps([{"parts": [result]}])})
    evidence = linked(scoped("pydantic-ai", span("ask", 0, 1, asking), span("call", 2, 3, calling)))
    assert summary(evidence)["found"] == ["refund"]
    assert "searches_unlogged" not in gap_codes(evidence)
