"""Requests that force a tool, warm the cache, run in the background, change their tools or go through a router."""

import json

import pytest

from tests.support import litellm_payloads, spans
from tests.support.client_logs import codex_item, codex_line, codex_usage, run_start, says, streamed
from tests.support.exchanges import chat, function, messages, read, read_log, responses, sse, user
from toolpin.rollouts.treatments import treatment_of
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.findings.urgency import pressing_findings
from toolpin_analysis.model.policy import Policy
from toolpin_exporter import apply

NAMES = [f"{verb}_{noun}" for noun in ("berth", "crane", "cargo", "pilot", "tide") for verb in ("get", "set", "drop")]
TOOLS = [function(name, description=f"Does {name} for the port. " * 120) for name in NAMES]
DEFERRED = [tool | {"defer_loading": True} for tool in TOOLS]
USAGE = {"input_tokens": 15_000, "output_tokens": 40}
SESSIONS = 12


def called(name):
    return {"type": "function_call", "call_id": f"call_{name}", "name": name, "arguments": "{}"}


def turn(*output, tools=TOOLS, **request):
    return responses(output, tools=tools, usage=USAGE, **request)


def traffic(*entries):
    """Each of the entries, in every session."""
    for session in range(SESSIONS):
        for step, entry in enumerate(entries):
            envelope = {"session": f"s{session}", "timestamp": 1_790_000_000 + 600 * session + step, "latency_ms": 900}
            yield envelope | entry | {"response": entry["response"] | {"id": f"resp_{session}_{step}"}}


def analysed(*entries, **policy):
    result = analyze_exchanges(traffic(*entries), Policy(min_sessions=SESSIONS, **policy))
    assert result.ingest.rejected == []
    return result.agents[0]


def codes(found):
    return {each.code for each in found}


@pytest.mark.parametrize(
    ("choice", "forced"),
    [
        ({"type": "function", "name": "drop_tide"}, ["drop_tide"]),
        ({"type": "allowed_tools", "tools": [{"type": "function", "name": name} for name in NAMES[:6]]}, NAMES[:6]),
    ],
)
def test_a_tool_that_tool_choice_names_stays_loaded_and_outside_any_namespace(choice, forced):
    rare = {"session": "s0", "timestamp": 1_790_000_009} | turn(called(forced[0]), tool_choice=choice)
    policy = Policy(min_sessions=SESSIONS, never_pin=forced[:1], optimize="context")
    cohort = analyze_exchanges([*traffic(turn(called("get_berth")), turn(), turn()), rare], policy).agents[0].lead
    verdict = cohort.verdict
    assert (verdict.change, verdict.strategy) == (True, "search")
    assert set(forced) <= set(verdict.pins)
    assert codes(verdict.reasons) & {"tool_choice", "must_pin", "must_pin_absent"} == {"tool_choice"}
    sent = apply(TOOLS, {"strategy": "search", "pins": verdict.pins, "namespaces": verdict.namespaces})
    assert any(tool["type"] == "namespace" for tool in sent)
    assert set(forced) <= {tool.get("name") for tool in sent if not tool.get("defer_loading")}
    assert set(forced) <= set(treatment_of(cohort, "search", ["set_pilot"]).pins)


@pytest.mark.parametrize(
    "more",
    [
        {"ai.prompt.toolChoice": json.dumps({"type": "tool", "toolName": "refund"})},
        {"llm.invocation_parameters": json.dumps({"tool_choice": {"function": {"name": "refund"}}})},
    ],
)
def test_spans_name_a_forced_tool(more):
    assert spans.read(spans.traces(spans.span("call", 0, 1, spans.chat(**more)))).records[0].forced == ["refund"]


def test_a_dropped_namespace_is_urgent_and_no_more_are_advised():
    tools = [{"type": "tool_search"}, *DEFERRED]
    search = [{"type": "tool_search_call"}, {"type": "tool_search_output", "tools": [DEFERRED[0]]}]
    error = {"error": {"message": "Missing namespace for function_call 'get_berth'."}}
    refused = turn(tools=tools) | {"status": 400, "response": error}
    agent = analysed(turn(*search, called("get_berth"), tools=tools), refused)
    ((_, finding),) = pressing_findings(agent)
    assert (finding.code, finding.tools, finding.evidence["requests"]) == ("missing_namespace", ["get_berth"], SESSIONS)
    assert agent.lead.verdict.namespaces == {}


def test_a_tool_that_a_configuration_update_adds_is_offered_and_defined():
    update = {"type": "configuration_update", "tools": {"add": [{"definition": function("book_tug")}]}}
    cohort = analysed(turn(called("get_berth")), turn(called("book_tug"), history=[user(), update])).lead
    (tool,) = (tool for tool in cohort.tools if tool.name == "book_tug")
    assert (tool.in_catalog, tool.definition_tokens.basis) == (True, "estimated")
    assert "unknown_tool_called" not in codes(cohort.findings)


def test_a_background_response_hides_calls_until_it_is_logged_finished():
    queued, finished = turn(background=True), turn(called("set_tide"))
    queued["response"] |= {"status": "queued", "usage": None}
    cohort = analysed(turn(called("get_berth")), queued).lead
    assert ("never_called" in codes(cohort.findings), cohort.verdict.strategy) == (False, "unknown")
    assert "calls_hidden" in codes(cohort.gaps)
    evidence = spans.linked(read(queued | {"latency_ms": 80}, finished))
    assert (evidence.gaps, len(evidence.calls.tool), len(evidence.requests.session)) == (frozenset(), 1, 1)


@pytest.mark.parametrize("api", ["responses", "messages"])
def test_a_request_that_warms_the_cache_is_billed_but_is_no_session(api):
    work, warming = responses(), responses(prompt_cache_options={"prewarm": True})
    if api == "messages":
        work, warming = messages(), messages(max_tokens=0)
        warming["response"]["content"] = []
    loose = warming | {"session": None}
    evidence = spans.linked(read(*traffic(loose, work, loose)))
    assert (len(evidence.sessions), evidence.sessions.known.all()) == (SESSIONS, True)
    assert evidence.requests.prompt.sum() == 3 * SESSIONS * 10


def test_openrouters_search_is_counted_and_kept():
    tools = [{"type": "openrouter:tool_search"}, *DEFERRED]
    search = {"type": "openrouter:tool_search", "query": "berth", "matches": [{"definition": TOOLS[0]}]}
    cohort = analysed(turn(search, called("get_berth"), tools=tools, model="openai/gpt-5.2")).lead
    assert (cohort.search.count, cohort.search.fruitless, cohort.verdict.current_strategy) == (SESSIONS, 0, "search")
    assert cohort.strategies.namespaces is None
    sent = apply(tools, {"strategy": "search", "pins": ["get_berth"]})
    assert [tool["type"] for tool in sent if tool["type"] != "function"] == ["openrouter:tool_search"]


def test_a_router_that_defers_every_tool_is_not_loading_all():
    totals = {"prompt_tokens": 900, "completion_tokens": 30, "total_tokens": 930, "turns": 2}
    entry = chat({"prompt_tokens": 500, "completion_tokens": 10, "total_tokens": 510, "deferred_tools_details": totals})
    entry["request"]["deferred_tools"] = {"protocol": "v1", "profile": "universal"}
    cohort = analysed(entry).lead
    assert (cohort.tokens.uncached, cohort.search.count) == (900 * SESSIONS, SESSIONS)
    assert (cohort.verdict.current_strategy, cohort.verdict.strategy) == ("search", "unknown")
    assert "router_defers" in codes(cohort.verdict.reasons)


@pytest.mark.parametrize(
    ("route", "model", "searches"),
    [
        ("azure_ai", "azure_ai/claude-opus-4-8", True),
        ("bedrock", "bedrock/invoke/us.anthropic.claude-opus-4-8", True),
        ("bedrock", "bedrock/converse/us.anthropic.claude-opus-4-8", False),
    ],
)
def test_litellm_carries_search_to_claude_on_these_routes(route, model, searches):
    batch = spans.read(litellm_payloads.payload(call_type="acompletion", custom_llm_provider=route, model=model))
    assert spans.linked(batch).profile.searches is searches


@pytest.mark.parametrize(
    ("entry", "api"),
    [
        ({"request": {"input": "a"}, "response": {"id": "v1", "steps": [{"type": "model_output"}]}}, "Interactions"),
        ({"request": {"input": "a"}, "response": {"usage": {"total_input_tokens": 9}}}, "Interactions"),
        ({"response_sse": sse({"event_type": "interaction.created", "interaction": {}})}, "Interactions"),
        ({"request": {"contents": [{"parts": []}]}, "response": {"usageMetadata": {"a": 1}}}, "generateContent"),
        ({"response_sse": sse({"candidates": []})}, "generateContent"),
    ],
)
def test_geminis_own_apis_are_refused_by_name(tmp_path, entry, api):
    batch = read_log(tmp_path, [entry])
    assert (batch.records, f"Gemini's {api} API" in batch.rejected[0].reason) == ([], True)


def test_a_call_that_codex_does_not_support_has_failed(tmp_path):
    lines = [codex_line(0, "session_meta", id="s")]
    for call, output in (("a", "unsupported call: mcp__port__get_tide"), ("b", "high at noon")):
        lines.append(codex_item(1, "function_call", name="mcp__port__get_tide", call_id=call))
        lines.append(codex_item(2, "function_call_output", call_id=call, output=output))
    (record,) = read_log(tmp_path, [*lines, codex_usage(3, 1000, 1000)]).records
    assert [call.failed for call in record.calls] == [True, None]


def test_a_hook_that_reports_before_init_does_not_name_the_agent(tmp_path):
    hook = {"type": "system", "subtype": "hook_started", "session_id": "run"}
    (record,) = read_log(tmp_path, [hook, run_start("Bash"), streamed(says(0, "msg_a"))]).records
    assert record.agent == "shop"
