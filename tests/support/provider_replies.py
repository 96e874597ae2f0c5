"""What the provider mock answers: one scripted turn in each API's shape, whole and as stream events."""

import json
import time
from dataclasses import dataclass, field

CLIENT_SEARCH = "find_tools"


@dataclass
class Call:
    name: str
    arguments: dict = field(default_factory=dict)
    server: str | None = None  # an MCP server that the provider calls itself
    namespace: str | None = None
    result: str = "ok"  # what that MCP server answers
    script: str | None = None  # the input of an OpenAI custom tool, in place of arguments


@dataclass
class Search:
    query: str
    found: list = field(default_factory=list)
    seconds: float = 0.0


@dataclass
class Turn:
    text: str = ""
    calls: list = field(default_factory=list)
    searches: list = field(default_factory=list)
    seconds: float = 0.0
    status: int = 200
    error: str = "Scripted failure"
    usage: dict | None = None  # replaces the made-up counts


def refusal(request):
    """Why the provider would answer 400 to this request's tools, or None."""
    tools = request.get("tools") or []
    if "messages" not in request:
        hosted = any(tool["type"] == "tool_search" and tool.get("execution") != "client" for tool in tools)
        deferred = any(member.get("defer_loading") for tool in tools for member in [tool, *tool.get("tools", [])])
        return "tool_search requires at least one deferred tool" if hosted and not deferred else None
    if tools and all(_is_deferred(tool) for tool in tools):
        return "At least one tool must have defer_loading=false. All tools cannot be deferred."
    if any(_is_deferred(tool) and tool.get("cache_control") for tool in tools):
        return "A tool with defer_loading cannot have cache_control."
    names = {tool.get("name") for tool in tools}
    servers = tuple(f"{tool['mcp_server_name']}_" for tool in tools if "mcp_server_name" in tool)
    missing = [name for name in _references(request["messages"]) if name not in names and not name.startswith(servers)]
    return f"Tool reference '{missing[0]}' not found in available tools" if missing else None


def _is_deferred(tool):
    default = (tool.get("default_config") or tool).get("defer_loading", False)
    return default and all(config.get("defer_loading", True) for config in (tool.get("configs") or {}).values())


def _references(value):
    if isinstance(value, dict) and "tool_name" in value:
        yield value["tool_name"]
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _references(child)


def _prompt_tokens(request):
    loaded = [tool for tool in request.get("tools") or [] if not _is_deferred(tool)]
    return len(json.dumps([loaded, request.get("system"), request.get("messages"), request.get("input")])) // 4


def _pieces(text):
    return [text[start : start + 16] for start in range(0, len(text), 16)]


def _messages(request, turn, number):
    client_side = any(tool.get("name") == CLIENT_SEARCH for tool in request.get("tools") or [])
    content = [{"type": "text", "text": turn.text}] if turn.text else []
    pauses = {}
    for index, search in enumerate(turn.searches):
        if client_side:
            use = {"type": "tool_use", "id": f"toolu_{number}_s{index}", "name": CLIENT_SEARCH}
            content.append({**use, "input": {"query": search.query}})
            continue
        use = {"type": "server_tool_use", "id": f"srvtoolu_{number}_{index}", "name": "tool_search_tool_bm25"}
        references = [{"type": "tool_reference", "tool_name": name} for name in search.found]
        result = {"type": "tool_search_tool_search_result", "tool_references": references}
        content.append({**use, "input": {"query": search.query}})
        pauses[len(content)] = float(search.seconds)
        content.append({"type": "tool_search_tool_result", "tool_use_id": use["id"], "content": result})
    for index, call in enumerate(turn.calls):
        use = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": call.name, "input": call.arguments}
        if call.server:
            content.append({**use, "type": "mcp_tool_use", "server_name": call.server})
            result = {"tool_use_id": use["id"], "is_error": False, "content": [{"type": "text", "text": call.result}]}
            content.append({"type": "mcp_tool_result", **result})
        else:
            content.append(use)
    first_pass = {
        "input_tokens": _prompt_tokens(request),
        "cache_read_input_tokens": 0,
        "cache_creation_input_tokens": 0,
        "output_tokens": 1,
    }
    summed = {"input_tokens": first_pass["input_tokens"] * (1 + len(pauses)), "output_tokens": 20 + 30 * len(content)}
    message = {
        "id": f"msg_{number:06}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn",
        "stop_sequence": None,
        "usage": turn.usage or {**first_pass, **summed},
    }
    return message, _message_events(message, turn.usage or first_pass, pauses)


def _message_events(message, first_pass, pauses):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None, "usage": first_pass}}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        if index in pauses:
            yield pauses[index]
        empty, deltas = {}, []
        if "text" in block:
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": part} for part in _pieces(block["text"])]
        elif "input" in block:
            parts = _pieces(json.dumps(block["input"]))
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": part} for part in parts]
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _responses(request, turn, number):
    tools = request.get("tools") or []
    client_side = any(tool.get("execution") == "client" for tool in tools)
    output, pauses = [], {}
    for index, search in enumerate(turn.searches):
        call = {"type": "tool_search_call", "id": f"tsc_{number}_{index}", "status": "completed"}
        if client_side:
            call_id = f"call_{number}_s{index}"
            output.append({**call, "call_id": call_id, "execution": "client", "arguments": {"query": search.query}})
            continue
        hosted = {**call, "call_id": None, "execution": "server"}
        found = [tool for tool in tools if tool.get("name", tool.get("server_label")) in search.found]
        output.append({**hosted, "arguments": {"paths": [search.query]}})
        pauses[len(output)] = float(search.seconds)
        output.append({**hosted, "type": "tool_search_output", "id": f"tso_{number}_{index}", "tools": found})
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        output.append(
            {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": content}
        )
    for index, call in enumerate(turn.calls):
        item = {"id": f"fc_{number}_{index}", "name": call.name, "arguments": json.dumps(call.arguments)}
        if call.server:
            output.append({**item, "type": "mcp_call", "server_label": call.server, "output": call.result})
        else:
            namespace = {"namespace": call.namespace} if call.namespace else {}
            if call.script:
                item = {"id": item["id"], "name": call.name, "input": call.script}
            kind = "custom_tool_call" if call.script else "function_call"
            finished = {"call_id": f"call_{number}_{index}", "status": "completed"}
            output.append({**item, "type": kind, **finished, **namespace})
    prompt, written = _prompt_tokens(request), 20 + 30 * len(output)
    usage = {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": prompt + written,
    }
    response = {
        "id": f"resp_{number:06}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": request["model"],
        "instructions": request.get("instructions"),
        "previous_response_id": request.get("previous_response_id"),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": tools,
        "output": output,
        "usage": turn.usage or usage,
    }
    return response, _response_events(response, pauses)


def _response_events(response, pauses):
    yield {"type": "response.created", "response": {**response, "status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        if index in pauses:
            yield pauses[index]
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
        yield {"type": "response.output_item.added", "output_index": index, "item": {**item, **empty}}
        for part in item.get("content", []):
            yield {"type": "response.content_part.added", **place, "part": {**part, "text": ""}}
            for piece in _pieces(part["text"]):
                yield {"type": "response.output_text.delta", **place, "delta": piece, "logprobs": []}
        for piece in _pieces(item["arguments"]) if item["type"] == "function_call" else []:
            yield {"type": "response.function_call_arguments.delta", **place, "delta": piece}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def _chat(request, turn, number):
    calls = [
        {
            "id": f"call_{number}_{index}",
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for index, call in enumerate(turn.calls)
    ]
    message = {"role": "assistant", "content": turn.text or None, **({"tool_calls": calls} if calls else {})}
    prompt, written = _prompt_tokens(request), 20 + 30 * len(calls)
    usage = {"prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}
    completion = {
        "id": f"chatcmpl-{number:06}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": turn.usage or {**usage, "prompt_tokens_details": {"cached_tokens": 0}},
    }
    return completion, _chat_events(completion, (request.get("stream_options") or {}).get("include_usage"))


def _chat_events(completion, include_usage):
    choice = completion["choices"][0]
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _pieces(choice["message"]["content"] or ""))]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        deltas.append({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
        for piece in _pieces(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    chunk = {**completion, "object": "chat.completion.chunk", "usage": None}
    yield from ({**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas)
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if include_usage:
        yield {**chunk, "choices": [], "usage": completion["usage"]}
    yield "[DONE]"


def _converse(request, turn, number):
    content = [{"text": turn.text}] if turn.text else []
    for index, call in enumerate(turn.calls):
        use = {"toolUseId": f"tooluse_{number}_{index}", "name": call.name, "input": call.arguments}
        content.append({"toolUse": use})
    prompt = _prompt_tokens({**request, "tools": request.get("toolConfig", {}).get("tools")})
    written = 20 + 30 * len(content)
    response = {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "tool_use" if turn.calls else "end_turn",
        "usage": turn.usage or {"inputTokens": prompt, "outputTokens": written, "totalTokens": prompt + written},
        "metrics": {"latencyMs": 1},
    }
    return response, _converse_events(response)


def _converse_events(response):
    yield {"messageStart": {"role": "assistant"}}
    for index, block in enumerate(response["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            yield {"contentBlockStart": {**place, "start": start}}
            deltas = [{"toolUse": {"input": piece}} for piece in _pieces(json.dumps(use["input"]))]
        else:
            deltas = [{"text": piece} for piece in _pieces(block["text"])]
        yield from ({"contentBlockDelta": {**place, "delta": delta}} for delta in deltas)
        yield {"contentBlockStop": place}
    yield {"messageStop": {"stopReason": response["stopReason"]}}
    yield {"metadata": {"usage": response["usage"], "metrics": response["metrics"]}}


REPLIES = {"messages": _messages, "responses": _responses, "completions": _chat, "converse": _converse}
