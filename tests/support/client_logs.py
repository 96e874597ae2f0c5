"""Made-up logs of the coding clients, with the marker wherever content can be."""

from datetime import UTC, datetime

from tests.support.exchanges import SECRET, function, references, result, sample, use

EPOCH = 1_790_000_000
ISSUE = "mcp__github__get_issue"
CODEX_SESSION = "019ed50c-2fb3-7002-a384-360bea6e7f04"


def at(second):
    return datetime.fromtimestamp(EPOCH + second, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def claude_line(kind, second, **fields):
    return {"type": kind, "sessionId": "s1", "cwd": "/home/ada/shop", "timestamp": at(second), **fields}


def claude_message(message_id, block, output=9, model="claude-sonnet-4-6"):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20}
    usage |= {"output_tokens": output, "cache_creation": {"ephemeral_1h_input_tokens": 20}}
    return {"id": message_id, "role": "assistant", "model": model, "content": [block], "usage": usage}


def says(second, message_id, block=None, output=9, **fields):
    message = claude_message(message_id, block or {"type": "text", "text": SECRET}, output)
    return claude_line("assistant", second, message=message, **fields)


def hears(second, *blocks, **fields):
    return claude_line("user", second, message={"role": "user", "content": list(blocks) or SECRET}, **fields)


def attaches(second, kind, **fields):
    return claude_line("attachment", second, attachment={"type": kind, **fields})


def transcript():
    summary = {"matches": [ISSUE], "query": SECRET, "total_deferred_tools": 2}
    return [
        {"type": "queue-operation", "sessionId": "s1", "content": SECRET},
        hears(0),
        attaches(0, "deferred_tools_delta", addedNames=["WebFetch", ISSUE], removedNames=[]),
        says(2, "msg_1", requestId="req_1"),
        says(3, "msg_1", use("ToolSearch", "t1", query=SECRET), requestId="req_1"),
        hears(4, result("t1", references(ISSUE)), toolUseResult=summary),
        says(5, "msg_2"),
        says(6, "msg_2", use(ISSUE, "t2")),
        hears(7, result("t2", is_error=True), toolUseResult=SECRET),
        says(8, "msg_2", use("Bash", "t3"), output=159),
        hears(20, result("t3")),
        says(22, "msg_3"),
    ]


def streamed(line, parent=None):
    """A transcript's line as stream-json has it: only user lines are dated."""
    kept = {"type": line["type"], "message": line["message"], "session_id": "run", "parent_tool_use_id": parent}
    if line["type"] == "user":
        kept |= {"timestamp": line["timestamp"], "tool_use_result": line.get("toolUseResult")}
    return kept


def run_start(*tools):
    return {"type": "system", "subtype": "init", "session_id": "run", "cwd": "/srv/shop", "tools": list(tools)}


def run_end(output, output_so_far, milliseconds_so_far):
    return {
        "type": "result",
        "session_id": "run",
        "result": SECRET,
        "duration_api_ms": milliseconds_so_far,
        "usage": {"input_tokens": 12, "cache_read_input_tokens": 400, "cache_creation_input_tokens": 80}
        | {"output_tokens": output},
        "modelUsage": {"claude-sonnet-4-6": {"outputTokens": output_so_far}},
    }


def stream_json():
    return [
        run_start("Bash", "Agent", "ToolSearch", ISSUE),
        streamed(says(0, "msg_a", use("ToolSearch", "t1", query=SECRET))),
        streamed(hears(4, result("t1"), toolUseResult={"matches": [], "total_deferred_tools": 1})),
        streamed(says(0, "msg_b", use("ToolSearch", "t2", query=SECRET))),
        streamed(hears(7.5, result("t2", references(ISSUE)))),
        streamed(says(0, "msg_c", use("Agent", "t3", subagent_type="Explore", prompt=SECRET))),
        streamed(hears(9), parent="t3"),
        streamed(says(0, "msg_d", use("Bash", "t4")), parent="t3"),
        streamed(hears(12, result("t4")), parent="t3"),
        streamed(hears(30, result("t3"))),
        streamed(says(0, "msg_e")),
        run_end(600, 750, 18_000),
    ]


def codex_line(second, kind, **payload):
    return {"timestamp": at(second), "type": kind, "payload": payload}


def codex_item(second, kind, **fields):
    return codex_line(second, "response_item", type=kind, **fields)


def codex_usage(second, total, last):
    usage = {"input_tokens": last, "cached_input_tokens": 40, "output_tokens": 7}
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": usage}
    return codex_line(second, "event_msg", type="token_count", info=info)


def rollout():
    found = [
        {"type": "namespace", "name": "mcp__github", "tools": [function("get_issue")]},
        {"type": "namespace", "name": "mcp__codex_apps__mail", "tools": [function("_send")]},
    ]
    ended = {"type": "mcp_tool_call_end", "result": {"Err": SECRET}}
    git = {"repository_url": f"https://ada:{SECRET}@example.com/acme/shop.git"}
    return [
        codex_line(0, "session_meta", id=CODEX_SESSION, cwd="/home/ada/checkout", git=git, base_instructions=SECRET),
        codex_line(0, "turn_context", model="gpt-5.5", turn_id="019ed50c-a0fa-7fc3-960f-b274cd3ba498"),
        codex_item(1, "message", role="user", content=[{"type": "input_text", "text": SECRET}]),
        codex_item(3, "reasoning", summary=[SECRET]),
        codex_item(4, "tool_search_call", call_id="c1", execution="client", arguments={"query": SECRET}),
        codex_item(5, "tool_search_output", call_id="c1", tools=found),
        codex_usage(5, 100, 100),
        codex_usage(5, 100, 100),
        codex_item(7, "function_call", call_id="c2", namespace="mcp__github", name="get_issue", arguments=SECRET),
        codex_line(8, "event_msg", call_id="c2", invocation={"server": "github", "tool": "get_issue"}, **ended),
        codex_item(8, "function_call_output", call_id="c2", output=SECRET),
        codex_usage(8, 250, 150),
        codex_item(9, "custom_tool_call", call_id="c3", name="exec", input=SECRET),
        codex_line(10, "event_msg", call_id="e1", invocation={"server": "codex_apps", "tool": "mail.send"}, **ended),
        codex_item(10, "custom_tool_call_output", call_id="c3", output=SECRET),
        codex_usage(10, 450, 200),
    ]


def copilot_event(second, kind, agent=None, **data):
    return {"type": kind, "id": f"{kind}-{second}", "timestamp": at(second), "agentId": agent, "data": data}


def copilot_says(second, response_id, *requests, agent=None, output=10, **data):
    data |= {"apiCallId": response_id, "model": "gpt-5.4", "content": SECRET, "outputTokens": output}
    return copilot_event(second, "assistant.message", agent, toolRequests=list(requests), **data)


def copilot_metrics(requests, prompt, output):
    usage = {"inputTokens": prompt, "outputTokens": output, "cacheReadTokens": prompt // 2, "cacheWriteTokens": 0}
    return {"modelMetrics": {"gpt-5.4": {"requests": {"count": requests}, "usage": usage}}}


def copilot_events():
    mcp = {"toolCallId": "c2", "mcpServerName": "GitHub", "mcpToolName": "get_issue", "arguments": SECRET}
    return [
        copilot_event(0, "session.start", sessionId="p1", context={"cwd": "/home/ada/x", "repository": "acme/shop"}),
        copilot_event(1, "user.message", content=SECRET),
        copilot_event(1, "assistant.turn_start"),
        copilot_says(4, "r1", {"toolCallId": "c1", "name": "tool_search_tool", "arguments": {"pattern": SECRET}}),
        copilot_event(4, "tool_search.activated", toolNames=["github-get_issue"]),
        copilot_event(5, "tool.execution_complete", toolCallId="c1", success=True, result={"content": SECRET}),
        copilot_says(6, "r2", output=4),
        copilot_says(7, "r2", mcp | {"name": "github-get_issue"}, {"toolCallId": "c3", "name": "task"}),
        copilot_event(7, "tool.execution_start", toolName="github-get_issue", mcpConfigServerName="github", **mcp),
        copilot_event(8, "tool.execution_complete", toolCallId="c2", success=False, error={"message": SECRET}),
        copilot_event(8, "subagent.started", "c3", toolCallId="c3", agentName="explore", agentDescription=SECRET),
        copilot_event(9, "user.message", "c3", content=SECRET),
        copilot_says(11, "r3", agent="c3", output=30),
        copilot_event(12, "tool.execution_complete", toolCallId="c3", success=True),
        copilot_says(13, "r4"),
        copilot_event(14, "session.shutdown", toolDefinitionsTokens=4400, **copilot_metrics(4, 1000, 60)),
    ]


def samples():
    logs = {"transcript": transcript, "stream-json": stream_json, "codex": rollout, "copilot": copilot_events}
    return {"exchanges": sample()} | {name: make() for name, make in logs.items()}
