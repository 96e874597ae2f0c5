"""Exchange-log entries for the readers' tests, and ways to read them."""

import json

from toolpin_collector.batch import Batch
from toolpin_collector.readers.exchange import read_body
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions

SECRET = "MARKER-7f3a"
SEARCH_TOOL = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}


def jsonl(documents):
    return "".join(json.dumps(document) + "\n" for document in documents).encode()


def joined(batches):
    whole = Batch()
    for batch in batches:
        whole.records += batch.records
        whole.catalogs |= batch.catalogs
        whole.definitions |= batch.definitions
        whole.rejected += batch.rejected
        whole.skipped += batch.skipped
        whole.skipped_files += batch.skipped_files
    return whole


def read(*entries, **options):
    return read_body(jsonl(entries), ReadOptions(**options))


def read_one(entry, **options):
    batch = read(entry, **options)
    assert batch.rejected == []
    (record,) = batch.records
    return record, batch


def read_files(*paths, **options):
    return joined(read_paths([str(path) for path in paths], ReadOptions(**options)))


def read_log(folder, lines, name="log.jsonl", **options):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(lines))
    return read_files(path, **options)


def entries_of(batch, catalog):
    return {entry.name: entry for entry in batch.catalogs[catalog].entries}


def tokens(record):
    return record.uncached, record.cache_read, record.cache_write, record.output


def sse(*events):
    return "".join(f"event: {event.get('type')}\ndata: {json.dumps(event)}\n\n" for event in events)


def tool(name, **extra):
    return {"name": name, "description": f"Does {name}.", "input_schema": {"type": "object"}, **extra}


def function(name, **extra):
    return {"type": "function", "name": name, "description": f"Does {name}.", "parameters": {"type": "object"}, **extra}


def use(name, call_id, kind="tool_use", **arguments):
    return {"type": kind, "id": call_id, "name": name, "input": arguments or {"text": SECRET}}


def references(*names):
    return [{"type": "tool_reference", "tool_name": name} for name in names]


def hosted_search(call_id, query="weather"):
    return use("tool_search_tool_bm25", call_id, "server_tool_use", query=query)


def hosted_result(call_id, *names):
    content = {"type": "tool_search_tool_search_result", "tool_references": references(*names)}
    return {"type": "tool_search_tool_result", "tool_use_id": call_id, "content": content}


def result(call_id, content=SECRET, **extra):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **extra}


def user(*blocks):
    return {"role": "user", "content": list(blocks) or SECRET}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def messages(content=(), history=None, tools=(), response_id="msg_1", usage=None, **request):
    return {
        "request": {"model": "claude-sonnet-4-6", "messages": history or [user()], "tools": list(tools), **request},
        "response": {
            "id": response_id,
            "type": "message",
            "model": "claude-sonnet-4-6",
            "content": [{"type": "text", "text": SECRET}, *content],
            "usage": usage or {"input_tokens": 10, "output_tokens": 5},
        },
    }


def responses(output=(), history=SECRET, tools=(), response_id="resp_1", usage=None, **request):
    return {
        "request": {"model": "gpt-5.4", "input": history, "tools": list(tools), **request},
        "response": {
            "id": response_id,
            "object": "response",
            "created_at": 1_790_000_000,
            "output": list(output),
            "usage": usage or {"input_tokens": 10, "output_tokens": 5},
        },
    }


def chat(usage=None):
    call = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": json.dumps([SECRET])}}
    definition = {"type": "function", "function": {"name": "weather", "description": "d", "parameters": {}}}
    return {
        "request": {"model": "gpt-4o", "messages": [user()], "tools": [definition]},
        "response": {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "choices": [{"message": {"role": "assistant", "content": None, "tool_calls": [call]}}],
            "usage": usage or {"prompt_tokens": 10, "completion_tokens": 5},
        },
    }


def message_events(response_id="msg_s"):
    """A stream with one server-side search, whose second pass reads the prompt again."""
    cached = {"cache_read_input_tokens": 300, "cache_creation_input_tokens": 40}
    usage = {"input_tokens": 700, "output_tokens": 1, "cache_creation": {"ephemeral_1h_input_tokens": 40}, **cached}
    start = {"id": response_id, "type": "message", "model": "claude-sonnet-4-6", "content": [], "usage": usage}
    blocks = [hosted_search("s1") | {"input": {}}, hosted_result("s1", "weather"), use("weather", "t1")]
    pieces = [{"type": "input_json_delta", "partial_json": piece} for piece in ('{"query": "ra', 'in"}')]
    starts = [{"type": "content_block_start", "index": at, "content_block": block} for at, block in enumerate(blocks)]
    return [
        {"type": "message_start", "message": start},
        starts[0],
        *({"type": "content_block_delta", "index": 0, "delta": piece} for piece in pieces),
        {"type": "ping"},
        *starts[1:],
        {"type": "message_delta", "delta": {}, "usage": {"input_tokens": 1600, "output_tokens": 90, **cached}},
        {"type": "message_stop"},
    ]


def sample():
    """One entry of each kind, with the marker wherever content or a secret can be."""
    server = {"type": "mcp", "server_label": "crm", "authorization": SECRET, "headers": {"key": SECRET}}
    history = [user(), assistant(use("find", "t0", query=SECRET)), user(result("t0", references("weather")))]
    search = [hosted_search("s1", SECRET), hosted_result("s1", "weather"), use("weather", "t1")]
    call = {"type": "mcp_call", "id": "m1", "server_label": "crm", "name": "look", "arguments": SECRET, "error": SECRET}
    tools = [SEARCH_TOOL, tool("weather", defer_loading=True)]
    entries = [
        messages(search, history, tools, system=SECRET, mcp_servers=[{"authorization_token": SECRET}]),
        responses([call], tools=[server, function("weather")], instructions=SECRET),
        chat(),
        {"request": messages()["request"], "response_sse": sse(*message_events())},
        {"request": messages()["request"], "status": 400, "response": {"type": "error", "error": {"message": SECRET}}},
    ]
    envelope = {"agent": "café", "latency_ms": 2140}
    return [envelope | {"timestamp": f"2026-12-01T09:00:0{at}Z"} | entry for at, entry in enumerate(entries)]
