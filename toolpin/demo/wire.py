"""Writes a simulated request as an exchange-log entry, in the short form that the exporter sends."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from toolpin.demo.models import Model, Usage
from toolpin.demo.searching import Search
from toolpin.demo.toolset import CLIENT_SEARCH, CONNECTOR, Toolset
from toolpin.demo.workload import Workload

Json = dict[str, Any]
_TEXT = "(generated)"
_NO_USAGE = Usage()


class ServerCalls(NamedTuple):
    """Calls that the provider runs side by side."""

    names: tuple[str, ...]
    failed: bool


@dataclass(slots=True)
class Turn:
    """One request and its response."""

    session: str
    number: int
    start: float
    toolset: Toolset
    seconds: float = 0.15
    seconds_to_first_token: float = 0.0
    usage: Usage = _NO_USAGE
    first_pass: Usage | None = None
    calls: tuple[str, ...] = ()
    failed: bool = False
    client_search: Search | None = None
    server_searches: list[tuple[Search, float]] = field(default_factory=list)
    server_steps: list[Search | ServerCalls] = field(default_factory=list)
    """What the provider did between the passes."""
    passes: list[Usage] = field(default_factory=list)

    def id(self, kind: str, index: int = 0) -> str:
        return f"{kind}_{self.session.replace('-', '')}x{self.number}x{index}"


def exchange(workload: Workload, turn: Turn, previous: Turn | None) -> Json:
    entry: Json = {
        "agent": workload.agent,
        "generated": True,
        "session": turn.session,
        "timestamp": datetime.fromtimestamp(turn.start, UTC).isoformat(timespec="milliseconds"),
        "latency_ms": round(1000 * turn.seconds),
        "status": 200,
        "tools_digest": turn.toolset.digest,
    }
    entry |= (_anthropic if workload.model.provider == "anthropic" else _openai)(workload, turn, previous)
    # Every session carries its tools, so that any subset of the sessions can be read alone.
    if previous is None or previous.toolset is not turn.toolset:
        entry["request"]["tools"] = turn.toolset.tools
    if turn.toolset.refusal:
        error = {"type": "invalid_request_error", "message": turn.toolset.refusal}
        return entry | {"status": 400, "response": {"type": "error", "error": error}}
    if workload.streamed:
        entry["request"]["stream"] = True
        entry["ttft_ms"] = round(1000 * turn.seconds_to_first_token)
        entry["search_ms"] = [round(1000 * seconds) for _, seconds in turn.server_searches]
    return entry


def routing_exchange(workload: Workload, router: Model, turn: Turn) -> Json:
    """A short question to a small model, with no tools."""
    asking = replace(workload, model=router, caching="none", streamed=False)
    entry = exchange(asking, turn, turn)
    del entry["tools_digest"]
    return entry


def _anthropic(workload: Workload, turn: Turn, previous: Turn | None) -> Json:
    marker = {"cache_control": {"type": "ephemeral", "ttl": "1h" if workload.cache_seconds > 300 else "5m"}}
    request = {
        "model": workload.model.name,
        "max_tokens": 4096,
        "system": [{"type": "text", "text": _TEXT, **(marker if workload.caching != "none" else {})}],
        "messages": _anthropic_history(previous),
        **(marker if workload.caching == "conversation" else {}),
    }
    calls, usage = _anthropic_calls(turn), _anthropic_usage(turn.usage, workload)
    if workload.lists_passes:
        usage["iterations"] = [{"type": "message", **_anthropic_usage(each, workload)} for each in turn.passes]
    response = {
        "id": turn.id("msg"),
        "type": "message",
        "role": "assistant",
        "model": workload.model.name,
        "content": _anthropic_server_steps(turn) + (calls or [{"type": "text", "text": _TEXT}]),
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": usage,
    }
    entry: Json = {"request": request, "response": response, "cache_scope": workload.caching}
    if workload.streamed and turn.first_pass:
        entry["first_pass_usage"] = _anthropic_usage(turn.first_pass, workload) | {"output_tokens": 1}
    return entry


def _anthropic_history(previous: Turn | None) -> list[Json]:
    opening = {"role": "user", "content": _TEXT}
    if previous is None:
        return [opening]
    calls = _anthropic_calls(previous)
    content = _references(previous.client_search, previous.toolset) if previous.client_search else _TEXT
    results = [
        {"type": "tool_result", "tool_use_id": call["id"], "content": content, "is_error": previous.failed}
        for call in calls
    ]
    return [opening, {"role": "assistant", "content": calls or _TEXT}, {"role": "user", "content": results or _TEXT}]


def _anthropic_calls(turn: Turn) -> list[Json]:
    names = [CLIENT_SEARCH] if turn.client_search else turn.calls
    given = {"query": turn.client_search.query} if turn.client_search else {}
    return [{"type": "tool_use", "id": turn.id("toolu", i), "name": n, "input": given} for i, n in enumerate(names)]


def _anthropic_server_steps(turn: Turn) -> list[Json]:
    blocks: list[Json] = []
    for index, step in enumerate(turn.server_steps):
        call_id = turn.id("srvtoolu", index)
        if isinstance(step, Search):
            pairs = [_anthropic_search(turn, step, call_id)]
        else:
            pairs = [
                _anthropic_server_call(turn, name, f"{call_id}x{i}", step.failed) for i, name in enumerate(step.names)
            ]
        blocks += [use for use, _ in pairs] + [result for _, result in pairs]
    return blocks


def _anthropic_search(turn: Turn, search: Search, call_id: str) -> tuple[Json, Json]:
    name = turn.toolset.search_name
    given = {"pattern": search.query.replace(" ", ".*")} if "regex" in name else {"query": search.query}
    result = {"type": "tool_search_tool_search_result", "tool_references": _references(search, turn.toolset)}
    return (
        {"type": "server_tool_use", "id": call_id, "name": name, "input": given},
        {"type": "tool_search_tool_result", "tool_use_id": call_id, "content": result},
    )


def _anthropic_server_call(turn: Turn, name: str, call_id: str, failed: bool) -> tuple[Json, Json]:
    use, result = {"id": call_id, "name": name, "input": {}}, {"tool_use_id": call_id}
    if name not in turn.toolset.namespaces:
        return {"type": "server_tool_use", **use}, {"type": "web_search_tool_result", **result, "content": []}
    return (
        {"type": "mcp_tool_use", "server_name": CONNECTOR, **use},
        {"type": "mcp_tool_result", **result, "is_error": failed, "content": _TEXT},
    )


def _references(search: Search, toolset: Toolset) -> list[Json]:
    names = (f"{CONNECTOR}_{name}" if name in toolset.run_by_provider else name for name in search.hits)
    return [{"type": "tool_reference", "tool_name": name} for name in names]


def _anthropic_usage(usage: Usage, workload: Workload) -> Json:
    for_an_hour = usage.written if workload.cache_seconds > 300 else 0
    return {
        "input_tokens": usage.uncached,
        "cache_read_input_tokens": usage.read,
        "cache_creation_input_tokens": usage.written,
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.written - for_an_hour,
            "ephemeral_1h_input_tokens": for_an_hour,
        },
        "output_tokens": usage.output,
    }


def _openai(workload: Workload, turn: Turn, previous: Turn | None) -> Json:
    searches = [
        item
        for index, (search, _) in enumerate(turn.server_searches)
        for item in (_openai_search(turn, search, index), _openai_found(turn, search, index))
    ]
    answer = {"type": "message", "id": turn.id("msg"), "role": "assistant", "status": "completed"}
    answer_text = [{"type": "output_text", "text": _TEXT, "annotations": []}]
    prompt_tokens = turn.usage.uncached + turn.usage.read + turn.usage.written
    written = {"cache_write_tokens": turn.usage.written} if workload.model.charges_for_writes else {}
    response = {
        "id": turn.id("resp"),
        "object": "response",
        "created_at": int(turn.start),
        "status": "completed",
        "model": workload.model.name,
        "output": searches + (_openai_calls(turn) or [{**answer, "content": answer_text}]),
        "usage": {
            "input_tokens": prompt_tokens,
            "input_tokens_details": {"cached_tokens": turn.usage.read, **written},
            "output_tokens": turn.usage.output,
            "total_tokens": prompt_tokens + turn.usage.output,
        },
    }
    return {"request": {"model": workload.model.name, "input": _openai_history(previous)}, "response": response}


def _openai_history(previous: Turn | None) -> list[Json]:
    opening = {"role": "user", "content": _TEXT}
    if previous is None:
        return [opening]
    calls = _openai_calls(previous)
    if previous.client_search:
        return [opening, *calls, _openai_found(previous, previous.client_search)]
    results = [{"type": "function_call_output", "call_id": call["call_id"], "output": _TEXT} for call in calls]
    return [opening, *(calls + results or [{"role": "assistant", "content": _TEXT}, opening])]


def _openai_calls(turn: Turn) -> list[Json]:
    if turn.client_search:
        return [_openai_search(turn, turn.client_search)]
    calls: list[Json] = []
    for index, name in enumerate(turn.calls):
        # A deferred function outside any namespace is called under its own name.
        namespace = turn.toolset.namespaces.get(name, name if name in turn.toolset.deferred else None)
        call = {"type": "function_call", "call_id": turn.id("call", index), "name": name, "arguments": "{}"}
        calls.append({**call, "namespace": namespace} if namespace else call)
    return calls


def _openai_search(turn: Turn, search: Search, index: int = 0) -> Json:
    arguments = {"query": search.query} if turn.client_search else {"paths": [search.query]}
    return {"type": "tool_search_call", "id": turn.id("tsc", index), "arguments": arguments, **_execution(turn)}


def _openai_found(turn: Turn, search: Search, index: int = 0) -> Json:
    tools = []
    for name in search.hits:
        tool, namespace = turn.toolset.definitions[name], turn.toolset.namespaces.get(name)
        tools.append(
            {"type": "namespace", "name": namespace, "description": "", "tools": [tool]} if namespace else tool
        )
    return {"type": "tool_search_output", "id": turn.id("tso", index), "tools": tools, **_execution(turn)}


def _execution(turn: Turn) -> Json:
    if turn.client_search:
        return {"execution": "client", "call_id": turn.id("call"), "status": "completed"}
    return {"execution": "server", "call_id": None, "status": "completed"}
