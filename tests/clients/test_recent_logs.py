"""What recent builds of the clients write, from log to result."""

import json

from tests.support.client_logs import EPOCH, claude_line, codex_item, codex_line, codex_usage, hears, says
from tests.support.coding_sessions import STATUS, analysed, claude_session, codes, codex_session, listings
from tests.support.exchanges import result, use


def prompt(agent):
    return agent.tokens.uncached + agent.tokens.cache_read + (agent.tokens.cache_write or 0)


def test_claude_codes_request_shape_gives_the_loaded_tools(tmp_path):
    schema = {"description": "Does it.", "input_schema": {"type": "object"}}
    tools = [{"name": name, **schema} for name in ("Bash", "ToolSearch", STATUS)]
    tools.append({"name": "DeferredToolPlaceholder", "defer_loading": True, **schema})
    log = claude_session(0, ["Bash"])
    log[2]["requestRef"] = "q1"
    log[2:2] = [
        claude_line("api-request-shape", 1, sessionId="s0", shapeHash="h", shape={"tools": tools}),
        claude_line("api-request", 1, sessionId="s0", id="q1", shapeHash="h"),
    ]
    shop = analysed(tmp_path, [log])["shop"]
    assert (shop.tool_count.loaded, shop.tool_count.deferred) == (3, 32)
    assert shop.verdict.current_single_pins == {"my-git": ["status"]}


def test_a_subagent_inside_progress_lines_is_counted(tmp_path):
    def progress(line):
        return claude_line("progress", 3, parentToolUseID="t1", data={"type": "agent_progress", "message": line})

    inner = [says(3, "msg_b", use("Grep", "t2")), hears(4, result("t2")), says(5, "msg_c")]
    log = [hears(0), says(1, "msg_a", use("Agent", "t1", subagent_type="Explore")), *map(progress, inner)]
    agents = analysed(tmp_path, [log])
    assert {name: (each.requests, each.most_used) for name, each in agents.items()} == {
        "shop": (1, ["Agent"]),
        "shop/Explore": (2, ["Grep"]),
    }


def claude_event(second, name, **attributes):
    attributes |= {"event.name": name, "session.id": "s1"}
    pairs = [{"key": key, "value": {"stringValue": str(value)}} for key, value in attributes.items()]
    return {"timeUnixNano": str((EPOCH + second) * 10**9), "body": {"stringValue": f"claude_code.{name}"}} | {
        "attributes": pairs
    }


def test_over_otlp_a_tool_that_a_subagent_searched_for_is_its_own_and_deferred(tmp_path):
    counts = {"model": "claude-sonnet-4-6", "input_tokens": 900, "output_tokens": 40, "duration_ms": 500}
    own = {"agent_id": "a1", "query_source": "agent:builtin:Explore"}
    called = json.dumps({"mcp_server_name": "my-git", "mcp_tool_name": "status"})
    events = [
        claude_event(1, "api_request", request_id="r0", **counts),
        claude_event(3, "api_request", request_id="r1", **counts, **own),
        claude_event(4, "tool_result", request_id="r1", agent_id="a1", tool_name="ToolSearch"),
        claude_event(6, "api_request", request_id="r2", **counts, **own),
        claude_event(7, "tool_result", request_id="r2", agent_id="a1", tool_name="mcp_tool", tool_parameters=called),
    ]
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "claude-code"}}]}
    agents = analysed(tmp_path, [[{"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": events}]}]}]])
    explore = agents["claude-code/Explore"]
    assert (explore.search.count, explore.most_used, explore.verdict.current_pins) == (1, [STATUS], [])
    assert agents["claude-code"].search.count == 0


def test_codex_scripts_are_searches_or_calls_and_a_refused_call_is_only_a_failure(tmp_path):
    described = json.dumps([{"name": "mcp__my_git__status", "description": "Shows the working tree. " * 9}])
    ended = {"invocation": {"server": "my-git", "tool": "status"}, "result": {"Ok": {"isError": True}}}
    log = [
        *codex_session(0, "wiki", "page_1")[:3],
        codex_item(2, "custom_tool_call", call_id="c1", name="exec", input="text(ALL_TOOLS.filter(isGit))"),
        codex_item(3, "custom_tool_call_output", call_id="c1", output=described),
        codex_usage(3, 9000, 9000),
        codex_item(5, "custom_tool_call", call_id="c2", name="exec", input="await tools.mcp__my_git__status({})"),
        codex_line(6, "event_msg", type="mcp_tool_call_end", call_id="e1", **ended),
        codex_usage(6, 18_100, 9100),
    ]
    shop = analysed(tmp_path, [log], listings())["shop"]
    assert (shop.search.count, shop.search.fruitless, shop.verdict.current_pins) == (1, 0, [])
    assert [(t.server, t.member, t.calls, t.failed) for t in shop.tools if t.server and t.calls] == [
        ("my-git", "status", 1, 1)
    ]
    assert "called_before_loaded" not in [finding.code for finding in shop.findings]


def test_a_codex_compaction_is_billed(tmp_path):
    usage = {"input_tokens": 50_000, "cached_input_tokens": 0, "output_tokens": 800}
    log = [*codex_session(0, "wiki", "page_1"), codex_line(20, "token_usage_record", response_id="r9", usage=usage)]
    shop = analysed(tmp_path, [log])["shop"]
    assert (shop.requests, prompt(shop), shop.tokens.output) == (3, 68_100, 814)


def test_a_session_whose_remote_has_no_name_joins_its_folder(tmp_path):
    logs = [codex_session(n, "wiki", "page_1", "/srv/checkout") for n in range(2)]
    for log, address in zip(logs, ("git@example.com:acme/shop.git", "https://example.com/."), strict=True):
        log[0]["payload"]["git"] = {"repository_url": address}
    assert {name: each.sessions for name, each in analysed(tmp_path, logs).items()} == {"shop": 2}


def test_one_session_with_only_built_in_tools_is_answered_at_once(tmp_path):
    shop = analysed(tmp_path, [claude_session(0, ["?WebFetch", "WebFetch"], deferred=["WebFetch", STATUS])])["shop"]
    assert (shop.verdict.strategy, shop.verdict.change, codes(shop)[0]) == ("search", False, "nothing_to_pin")
    assert "Search still costs" in shop.verdict.reasons[0].text


def test_one_tool_of_a_large_server_is_pinned_alone_unless_that_is_turned_off(tmp_path):
    page = "mcp__wiki__page_1"
    logs = [claude_session(n, [f"?{page}", page]) for n in range(6)]
    alone = analysed(tmp_path, logs, listings(), min_sessions=5)["shop"].verdict
    assert (alone.change, alone.servers, alone.single_pins) == (True, [], {"wiki": ["page_1"]})
    assert analysed(tmp_path, logs, listings(), min_sessions=5, single_pins=False)["shop"].verdict.single_pins == {}
