"""Joining the spans of a trace."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.spans import (
    EPOCH,
    chat,
    definitions,
    event,
    linked,
    logs,
    offered,
    read,
    span,
    summary,
    tool,
    traces,
)
from tests.support.stored import record
from toolpin_analysis.link.traces import join_traces
from toolpin_collector.rows import to_rows

AGENT = {"gen_ai.operation.name": "invoke_agent"}
RUN = [
    span(
        "agent",
        0,
        20,
        {**AGENT, "gen_ai.conversation.id": "c1", "gen_ai.usage.input_tokens": 300} | definitions("a", "b"),
    ),
    span("step", 0.5, 19, parent="agent"),
    span("wrapper", 1, 6, chat(100, 10), "step"),
    span("first", 1.5, 4, chat(100, 10, "msg_1"), "wrapper"),
    span("tool", 4.5, 5.5, tool("a", "call_1"), "wrapper"),
    span("second", 7, 9, chat(200, 20, "msg_2"), "step"),
]


def evidence_of(*spans):
    return linked(read(traces(*spans)))


@given(st.permutations(RUN + RUN[2:5]))
def test_any_order_batching_and_repetition_gives_the_same_evidence(spans):
    evidence = linked(*(read(traces(each)) for each in spans))
    assert summary(evidence).items() >= {"sessions": 1, "requests": 2, "prompt": 300, "calls": {"a": 1}}.items()
    assert evidence.requests.latency.tolist() == [2.5, 2]
    assert list(offered(evidence, 0)) == list(offered(evidence, 1)) == ["a", "b"]


def test_rows_without_traces_are_returned_untouched():
    rows = to_rows([record(1), record(2)], EPOCH)
    assert join_traces(rows) is rows


def test_a_session_passes_down_through_spans_that_are_not_stored():
    spans = [
        each
        for trace in ("monday", "tuesday")
        for each in (
            span("turn", 0, 9, {"session.id": "c1"}, trace=trace),
            span("http", 1, 8, parent="turn", trace=trace),
            span("call", 2, 3, chat(), "http", trace),
        )
    ]
    assert summary(evidence_of(*spans)).items() >= {"sessions": 1, "requests": 2}.items()


def test_one_trace_can_hold_several_sessions():
    spans = [span(f"talk{n}", 10 * n, 10 * n + 9, {"session.id": f"c{n}"}, "job") for n in range(2)]
    spans += [span(f"call{n}", 5 * n + 1, 5 * n + 2, chat(), "unstored") for n in range(4)]
    assert evidence_of(*spans).requests.session.tolist() == [0, 0, 1, 1]


def test_a_trace_for_each_turn_is_one_session_when_the_messages_agree():
    opening = [{"role": role, "parts": [{"type": "text", "content": role}]} for role in ("user", "assistant")]
    content = {"gen_ai.input.messages": json.dumps(opening)}
    spans = [span(f"call{n}", n, n + 0.5, chat(**content), "root", f"turn{n // 2}") for n in range(5)]
    assert summary(evidence_of(*spans)).items() >= {"sessions": 1, "requests": 5}.items()


def test_calls_that_are_each_their_own_trace_have_no_known_session():
    assert not evidence_of(*(span("call", n, n + 1, chat(), trace=f"t{n}") for n in range(3))).sessions.known.any()


@pytest.mark.parametrize("parent", ["total", "unstored"])
def test_a_span_that_sums_the_calls_inside_it_is_dropped(parent):
    inner = [span("one", 1, 2, chat(100, 10), parent), span("two", 3, 4, chat(200, 20), parent)]
    found = summary(evidence_of(span("total", 0, 5, chat(300, 30)), *inner))
    assert found.items() >= {"requests": 2, "prompt": 300, "output": 30}.items()


def test_a_wrapper_gives_its_response_id_and_tools_to_the_call_inside():
    wrapper = span("wrapper", 0, 5, chat(response="msg_1") | definitions("a"))
    batch = read(traces(wrapper, span("call", 1, 2, chat(), "wrapper")))
    batch.add(record("msg_1", output=10))
    evidence = linked(batch)
    assert (len(evidence.requests.time), list(offered(evidence))) == (1, ["a"])


def test_a_subagent_run_by_a_tool_is_neither_a_repeat_nor_given_the_parents_tools():
    evidence = evidence_of(
        span("outer", 0, 9, chat(100, 10) | definitions("delegate")),
        span("tool", 2, 8, tool("delegate"), "outer"),
        span("inner", 3, 4, chat(50, 5), "unstored"),
    )
    assert evidence.requests.prompt.tolist() == [100, 50]
    assert evidence.requests.setup.tolist() == [0, -1]


def test_unrelated_spans_of_two_instrumentations_count_once():
    framework = {"openinference.span.kind": "LLM", "llm.model_name": "claude-sonnet-4-6"}
    evidence = evidence_of(span("framework", 0.99, 2.01, framework, "chain"), span("sdk", 1, 2, chat(), "root"))
    assert (evidence.requests.prompt.tolist(), evidence.requests.latency.tolist()) == ([100], [1])


@pytest.mark.parametrize("ids", [(None, None), ("msg_1", "msg_2")])
def test_parallel_calls_with_equal_usage_stay_apart(ids):
    spans = [span("one", 1, 3, chat(response=ids[0]), "root"), span("two", 1.01, 2.99, chat(response=ids[1]), "root")]
    assert summary(evidence_of(*spans))["requests"] == 2


def test_a_tool_call_recorded_by_a_framework_and_its_mcp_client_counts_once():
    calls = [span("outer", 3, 6, tool("a"), "root"), span("inner", 4, 5, tool("a"), "outer")]
    parallel = span("beside", 3.5, 5.5, tool("a"), "root")
    assert summary(evidence_of(span("call", 1, 2, chat(), "root"), *calls, parallel))["calls"] == {"a": 2}


def test_events_complete_their_span():
    details = chat() | {
        "gen_ai.tool.definitions": [{"name": "a", "description": "Does a.", "parameters": {"type": "x"}}]
    }
    choice = {"message": {"tool_calls": [{"id": "call_1", "function": {"name": "a"}}]}}
    events = logs(
        event(2, details, parent="call", eventName="gen_ai.client.inference.operation.details"),
        event(2, {"event.name": "gen_ai.choice"}, choice, parent="call"),
    )
    evidence = linked(read(events, traces(span("call", 1, 2, chat(), "root"), span("t", 3, 4, tool("a", "call_1")))))
    assert summary(evidence).items() >= {"requests": 1, "prompt": 100, "calls": {"a": 1}}.items()
    assert (evidence.requests.latency.tolist(), evidence.tools[0].definition.description) == ([1], "Does a.")


def test_parents_that_loop_lose_no_request():
    spans = [span("one", 1, 2, chat(), "two"), span("two", 3, 4, chat(), "one"), span("self", 5, 6, chat(), "self")]
    assert summary(evidence_of(*spans))["requests"] == 3
