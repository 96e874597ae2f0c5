"""Whole made-up sessions of the coding clients, and their analysis."""

from tests.support.client_logs import (
    attaches,
    codex_item,
    codex_line,
    codex_usage,
    copilot_event,
    copilot_says,
    hears,
    says,
)
from tests.support.exchanges import jsonl, references, result, use
from toolpin.run.pipeline import analyze_whole, temporary_store, write_batches
from toolpin_analysis.model.document import documented
from toolpin_analysis.model.policy import Policy
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.listing import listing_batch
from toolpin_collector.readers.options import ReadOptions

SERVERS = {"wiki": [f"page_{n}" for n in range(30)], "my-git": ["status", "log", "diff"]}
DEFERRED = [f"mcp__{server}__{member}" for server, members in SERVERS.items() for member in members]
STATUS = "mcp__my-git__status"


def listings(*servers):
    described = {"description": "Does one thing to a repository or a page. " * 40, "inputSchema": {"type": "object"}}
    return [listing_batch(each, [{"name": name, **described} for name in SERVERS[each]]) for each in servers or SERVERS]


def fill(store, folder, logs, listed=()):
    for number, lines in enumerate(logs):
        (folder / f"{number}.jsonl").write_bytes(jsonl(lines))
    assert not write_batches(store.writer.write, [*listed, *read_paths([str(folder)], ReadOptions())]).rejected


def analysed(folder, logs, listed=(), **settings):
    with temporary_store() as store:
        fill(store, folder, logs, listed)
        outcome = documented(analyze_whole(store, Policy(**settings)))
    assert outcome.notes == []
    return {agent.agent: agent for agent in outcome.agents}


def codes(agent):
    return [reason.code for reason in agent.verdict.reasons]


def claude_session(number, steps, cwd="/home/ada/shop", deferred=DEFERRED, subagent=None):
    """A step is a tool to call, or `?tool` to search for."""
    own = {"sessionId": f"s{number}", "cwd": cwd}
    if subagent:
        own |= {"isSidechain": True, "agentId": "a1", "attributionAgent": subagent}
    clock, key = number * 600, f"{number}{subagent}"
    lines = [
        hears(clock, **own),
        *([attaches(clock, "deferred_tools_delta", addedNames=deferred) | own] if deferred else []),
    ]
    for place, step in enumerate(steps):
        call, name, clock = f"t{key}_{place}", step.lstrip("?"), clock + 5
        block, answer = (use("ToolSearch", call), [references(name)]) if step != name else (use(name, call), [])
        lines += [says(clock, f"msg_{call}", block, 60, **own), hears(clock + 1, result(call, *answer), **own)]
    return [*lines, says(clock + 5, f"msg_{key}", output=60, **own)]


def copilot_session(number, steps, total, loaded_tokens, cwd="/home/ada/shop"):
    """A step is `server/member` to call, or `?server/member` to search for."""
    clock = number * 600
    lines = [copilot_event(clock, "session.start", sessionId=f"p{number}", context={"cwd": cwd})]
    for place, step in enumerate([*steps, ""]):
        call, clock = f"c{number}_{place}", clock + 5
        server, _, member = step.lstrip("?").partition("/")
        usage = {"apiCallId": f"r{call}", "model": "gpt-5.4", "inputTokens": 5000 + loaded_tokens + 100 * place}
        usage |= {"outputTokens": 40, "duration": 4000, "availableToolCount": total, "toolTokenCount": loaded_tokens}
        name = "tool_search_tool" if step.startswith("?") else f"{server}-{member}"
        mcp = {} if step.startswith("?") else {"mcpServerName": server, "mcpToolName": member}
        found = {"content": f"Found 1 matching tool(s): {server}-{member}"}
        lines += [
            copilot_event(clock, "session.usage_record", usage=usage),
            copilot_says(clock, f"r{call}", *([{"toolCallId": call, "name": name, **mcp}] if step else [])),
            copilot_event(clock, "tool.execution_start", toolCallId=call, toolName=name, **mcp),
            copilot_event(clock, "tool.execution_complete", toolCallId=call, success=True, result=found),
        ]
    return lines


def codex_session(number, server, member, cwd="/home/ada/shop", deferred=("wiki", "my_git")):
    """One call, with no search before it."""
    clock, call, namespace = number * 600, f"c{number}", f"mcp__{server.replace('-', '_')}"
    ended = {"type": "mcp_tool_call_end", "call_id": call, "invocation": {"server": server, "tool": member}}
    return [
        codex_line(clock, "session_meta", id=f"x{number}", cwd=cwd),
        codex_line(clock, "world_state", full=True, state={"tools": {f"mcp__{each}": "" for each in deferred}}),
        codex_line(clock, "turn_context", model="gpt-5.5"),
        codex_item(clock + 3, "function_call", call_id=call, namespace=namespace, name=member),
        codex_line(clock + 4, "event_msg", **ended),
        codex_usage(clock + 4, 9000, 9000),
        codex_item(clock + 8, "message", role="assistant"),
        codex_usage(clock + 8, 18_100, 9100),
    ]
