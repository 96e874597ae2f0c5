"""What each convention's attributes become."""

import json

import pytest

from tests.support.command import json_of, toolpin
from tests.support.spans import (
    EPOCH,
    SCHEMA,
    chat,
    definitions,
    event,
    linked,
    logs,
    offered,
    protobuf,
    read,
    span,
    summary,
    tool,
    traces,
)
from toolpin_analysis.counts.gaps import find_gaps
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import NamingRule, ReadOptions


def only_record(pairs, **fields):
    (record,) = read(traces(span("call", 0, 2, pairs, **fields))).records
    return record


def gap_codes(evidence):
    return {gap.code for gap in find_gaps(evidence)}


@pytest.mark.parametrize(
    "names",
    [
        ("input_tokens", "output_tokens", "cache_read.input_tokens", "cache_write.input_tokens"),
        ("input_tokens", "output_tokens", "cache_read.input_tokens", "cache_creation.input_tokens"),
        ("prompt_tokens", "completion_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
    ],
)
@pytest.mark.parametrize("form", [int, str, float])
def test_old_and_new_usage_names_include_the_cache(names, form):
    usage = {f"gen_ai.usage.{name}": form(n) for name, n in zip(names, (1000, 7, 600, 300), strict=True)}
    record = only_record({"gen_ai.system": "anthropic", "gen_ai.request.model": "claude-opus-5", **usage})
    assert (record.uncached, record.output, record.cache_read, record.cache_write) == (100, 7, 600, 300)


def test_spans_that_are_no_model_call_are_skipped():
    others = [
        {"http.method": "GET"},
        {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "e", "gen_ai.usage.input_tokens": 5},
        {"gen_ai.request.model": "claude-opus-5", "anthropic.message.count_tokens.input_tokens": 5},
        {"openinference.span.kind": "RETRIEVER"},
    ]
    batch = read(traces(*(span(str(n), 0, 1, pairs) for n, pairs in enumerate(others))))
    assert (batch.records, batch.rejected, batch.skipped) == ([], [], 4)


@pytest.mark.parametrize(
    ("operation", "kind"), [("Chat", "request"), ("acompletion", "request"), ("invoke_agent", "context")]
)
def test_usage_under_a_made_up_operation_name_is_not_lost(operation, kind):
    assert only_record(chat(**{"gen_ai.operation.name": operation, "session.id": "s"})).kind == kind


def test_a_bad_span_is_rejected_alone_and_not_quoted():
    batch = read(traces(span("bad", 0, 1, chat(prompt="SECRET")), span("good", 0, 1, chat())))
    assert len(batch.records) == 1
    assert [(each.where, each.reason) for each in batch.rejected] == [
        ("sample, span or event 1", "gen_ai.usage.input_tokens is not a number of 0 or more")
    ]


def test_a_failure_keeps_its_kind_and_not_its_message():
    message = "Error code: 400 - Tool reference 'gone' not found in available tools SECRET"
    record = only_record(chat(None, None), status={"code": 2, "message": message})
    assert (record.status, record.error, record.error_tool) == (400, "missing_reference", "gone")
    assert "SECRET" not in repr(record)


def test_a_lost_defer_flag_is_not_read_as_loading_everything():
    evidence = linked(read(traces(span("call", 0, 1, chat() | definitions("a", "b")))))
    assert evidence.setups[0].strategy == "unknown"
    (gap,) = [gap for gap in find_gaps(evidence) if gap.code == "defer_flag"]
    assert 'loads_all = true under [agents."support"]' in gap.remedy


def test_openllmetry_tools_and_calls():
    function = {"name": "a", "description": "Does a.", "input_schema": json.dumps(SCHEMA)}
    pairs = {f"llm.request.functions.0.{key}": text for key, text in function.items()}
    pairs |= {"gen_ai.completion.0.tool_calls.0.name": "a", "llm.request.type": "chat"}
    evidence = linked(read(traces(span("call", 0, 1, pairs))))
    assert (evidence.sources, summary(evidence)["calls"]) == (("openllmetry",), {"a": 1})
    assert (json.loads(evidence.tools[0].definition.parameters), evidence.setups[0].strategy) == (SCHEMA, "unknown")


def flat_tools(count):
    tools = [{"name": f"t{n}", "input_schema": SCHEMA, "defer_loading": n == 10} for n in range(count)]
    listed = {f"llm.tools.{n}.tool.json_schema": json.dumps(each) for n, each in enumerate(tools)}
    return {"openinference.span.kind": "LLM", "llm.model_name": "claude-opus-5", **dict(sorted(listed.items()))}


def test_openinference_keeps_the_order_and_flags_of_flattened_tools():
    evidence = linked(read(traces(span("call", 0, 1, flat_tools(12)))))
    assert list(offered(evidence).items()) == [(f"t{n}", n == 10) for n in range(12)]


FUNCTION = {"name": "t0", "description": "Does it.", "parameters": SCHEMA}


@pytest.mark.parametrize(
    ("listed", "strategy"),
    [
        ({"type": "function", "function": FUNCTION}, "unknown"),
        (FUNCTION, "unknown"),
        ({"type": "function", "function": FUNCTION, "defer_loading": False}, "load_all"),
        ({"type": "function", **FUNCTION}, "load_all"),
        ({"name": "t0", "input_schema": SCHEMA}, "load_all"),
    ],
)
def test_only_a_providers_own_shape_shows_that_an_unflagged_tool_is_loaded(listed, strategy):
    pairs = flat_tools(0) | {"llm.tools.0.tool.json_schema": json.dumps(listed)}
    assert linked(read(traces(span("call", 0, 1, pairs)))).setups[0].strategy == strategy


@pytest.mark.parametrize(
    ("cut", "fields"), [({}, {"droppedAttributesCount": 9}), ({"llm.tools.3.tool.json_schema": '{"name": "t'}, {})]
)
def test_a_list_cut_by_a_limit_is_partial_and_says_nothing_of_deferral(cut, fields):
    evidence = linked(read(traces(span("call", 0, 1, flat_tools(4) | cut, **fields))))
    assert (evidence.setups[0].partial, evidence.setups[0].strategy) == (True, "unknown")
    assert {"attributes_dropped", "catalog"} <= gap_codes(evidence)


def test_spans_without_content_name_the_setting_and_its_price():
    evidence = linked(read(traces(span("call", 0, 1, chat(**{"gen_ai.response.finish_reasons": ["tool_calls"]})))))
    gaps = {gap.code: gap for gap in find_gaps(evidence)}
    assert {"catalog", "calls_unlogged", "sessions"} <= gaps.keys()
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in gaps["catalog"].remedy
    assert "also sends prompts" in gaps["catalog"].remedy


@pytest.mark.parametrize(
    ("resource", "options", "agent"),
    [
        ({}, {}, "support"),
        ({"service": "unknown_service:node"}, {}, "default"),
        ({"toolpin.agent": "triage"}, {}, "triage"),
        ({"k8s.namespace.name": "pay-eu"}, {"naming": (NamingRule("k8s.namespace.name", "pay-*", "pay"),)}, "pay"),
        ({"service": "claude-code", "vcs.repository.url.full": "git@example.com:acme/shop.git"}, {}, "shop"),
        ({"vcs.repository.name": "shop"}, {"naming": (NamingRule("repository", "sh*", "store"),)}, "store"),
        ({"toolpin.agent": "triage"}, {"agent": "chosen"}, "chosen"),
    ],
)
def test_naming(resource, options, agent):
    assert read(traces(span("call", 0, 1, chat()), **resource), **options).records[0].agent == agent


def test_copilots_file_exporter():
    def line(name, start, end, pairs, parent="agent"):
        times = {"startTime": [EPOCH + start, 0], "endTime": [EPOCH + end, 500_000_000]}
        return {"type": "span", "traceId": "t", "spanId": name, "parentSpanId": parent, "attributes": pairs, **times}

    names = ("bash", "tool_search_tool", "github-mcp-server-list_issues", "github-mcp-server-whoami", "docs-get-page")
    total = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": "c", "gen_ai.usage.input_tokens": 300}
    evidence = linked(
        read(
            {"type": "metric", "name": "gen_ai.client.token.usage"},
            line("one", 1, 2, chat(100, 10)),
            line("search", 3, 3, tool("tool_search_tool", "c1")),
            line("two", 4, 5, chat(200, 20)),
            line("call", 6, 6, tool(names[2], "c2", **{"error.type": "ToolError"})),
            line("agent", 0, 9, total | definitions(*names), None),
        )
    )
    assert summary(evidence).items() >= {"requests": 2, "prompt": 300, "calls": {names[2]: 1}, "searches": 1}.items()
    assert (evidence.host, evidence.calls.failed.tolist(), evidence.searches.seconds.tolist()) == (
        "copilot",
        [1],
        [1.5],
    )
    assert {each.name: (each.unit, each.server) for each in evidence.tools if each.kind != "search"} == {
        "bash": ("none", None),
        names[2]: ("server", "github-mcp-server"),
        names[3]: ("server", "github-mcp-server"),
        names[4]: ("server", "docs"),
    }


def claude_event(time, name, **pairs):
    return event(time, {"event.name": name, "session.id": "s1", "user.email": "SECRET", **pairs}, f"claude_code.{name}")


def api_request(time, number, **more):
    usage = {"input_tokens": "10", "output_tokens": "5", "cache_read_tokens": "900", "cache_creation_tokens": "90"}
    named = {"model": "claude-sonnet-4-6", "request_id": f"req_{number}", "query_source": "repl_main_thread"}
    return claude_event(time, "api_request", duration_ms="2000", **usage, **(named | more))


DETAILS = json.dumps({"mcp_server_name": "jira", "mcp_tool_name": "find", "bash_command": "SECRET"})
CLAUDE_EVENTS = logs(
    claude_event(0, "user_prompt", prompt="SECRET"),
    api_request(2, 1),
    claude_event(2.5, "tool_result", tool_name="ToolSearch", tool_use_id="toolu_1", success="true"),
    api_request(5, 2),
    claude_event(
        6, "tool_result", tool_name="mcp_tool", tool_use_id="toolu_2", success="false", tool_parameters=DETAILS
    ),
    api_request(7, 3, query_source="generate_session_title"),
    service="claude-code",
)


def test_claude_code_events():
    batch = read(CLAUDE_EVENTS)
    evidence = linked(batch)
    assert summary(evidence).items() >= {"requests": 2, "prompt": 2000, "calls": {"mcp__jira__find": 1}}.items()
    assert (evidence.searches.seconds.tolist(), evidence.calls.failed.tolist()) == ([2], [1])
    assert "SECRET" not in repr(batch)


def test_claude_code_subagents_and_hidden_names():
    hidden = claude_event(3, "tool_result", tool_name="mcp_tool", tool_use_id="toolu_1", success="true")
    batch = read(
        logs(api_request(2, 1), hidden, api_request(5, 2, query_source="agent:builtin:Explore"), service="claude-code")
    )
    assert [record.agent for record in batch.records] == ["claude-code", "claude-code", "claude-code/Explore"]
    evidence = linked(batch, agent="claude-code")
    assert summary(evidence)["calls"] == {}
    assert "mcp_names_hidden" in gap_codes(evidence)


def transcript_line(second, role, content, **more):
    common = {"sessionId": "s1", "uuid": f"u{second}", "cwd": "/home/ada/shop", "version": "2.1.0"}
    message = {"role": role, "content": content}
    if role == "assistant":
        usage = {
            "input_tokens": 10,
            "output_tokens": 5,
            "cache_read_input_tokens": 900,
            "cache_creation_input_tokens": 90,
        }
        message |= {"id": f"msg_{second}", "type": "message", "model": "claude-sonnet-4-6", "usage": usage}
    return {"type": role, "timestamp": f"2026-09-21T14:13:{20 + second}Z", "message": message, **common, **more}


@pytest.mark.parametrize("flags", [(), ("--agent", "shop")])
def test_a_claude_code_request_in_a_transcript_and_in_events_counts_once(tmp_path, flags):
    found = [{"type": "tool_reference", "tool_name": "mcp__jira__find"}]
    search = {"type": "tool_use", "id": "toolu_1", "name": "ToolSearch", "input": {"query": "jira"}}
    call = {"type": "tool_use", "id": "toolu_2", "name": "mcp__jira__find", "input": {}}
    lines = [
        transcript_line(0, "user", "Hello"),
        transcript_line(2, "assistant", [search], requestId="req_1"),
        transcript_line(3, "user", [{"type": "tool_result", "tool_use_id": "toolu_1", "content": found}]),
        transcript_line(5, "assistant", [call], requestId="req_2"),
    ]
    (tmp_path / "s1.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (tmp_path / "events.json").write_text(json.dumps(CLAUDE_EVENTS))
    result = json_of(toolpin(tmp_path, "analyze", tmp_path, "--json", *flags))
    (agent,) = result["agents"]
    assert (result["ingest"]["accepted"], result["ingest"]["duplicates"]) == (2, 2)
    assert (agent["agent"], agent["sessions"], agent["requests"], agent["search"]["count"]) == ("shop", 1, 2, 1)
    assert agent["tokens"] == {"uncached": 20, "cache_read": 1800, "cache_write": 180, "output": 10}
    assert [(each["name"], each["calls"]) for each in agent["tools"]] == [("mcp__jira__find", 1)]


@pytest.mark.parametrize("export", [traces(span("call", 0, 1, chat() | definitions("a"), "root")), CLAUDE_EVENTS])
@pytest.mark.parametrize("framed", [False, True])
def test_a_protobuf_file_gives_the_same_records_as_json(tmp_path, export, framed):
    body = protobuf(export)
    (tmp_path / "export").write_bytes((len(body).to_bytes(4) + body if framed else body) * 2)
    records = [record for batch in read_paths([str(tmp_path / "export")], ReadOptions()) for record in batch.records]
    assert records == read(export).records * 2


def test_spans_that_list_no_tools_offer_the_exporter_for_the_definitions():
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund", "gen_ai.tool.call.id": "c1"}
    evidence = linked(read(traces(span("call", 0, 1, chat()), span("tool", 1, 2, tool))))
    assert "exporter" in next(gap.remedy for gap in find_gaps(evidence) if gap.code == "definitions")
