"""Generated conversations for exporter_overhead.py, and a stub that plays both the provider and the collector."""

import json
import random
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.provider_replies import REPLIES, Call, Search, Turn

APIS = ("messages", "responses", "completions")
CALLS = 20  # in a conversation
TOOLS = 58
CONVERSATIONS = 3
# Real text has characters that JSON escapes, and some that are not ASCII.
WORDS = ["account", "order", "issue", "list", "the", "of", "a", "repository", "returns", "filter", "page", "by", "and"]
WORDS = 8 * WORDS + ['"id":', "\n", "\n", "[1]", "\N{EM DASH}"]
random_words = random.Random(0)


def prose(characters):
    return " ".join(random_words.choices(WORDS, k=characters // 3))[:characters]


def tool(api, number):
    fields = {f"field_{place}": {"type": "string", "description": prose(90)} for place in range(4)}
    schema = {"type": "object", "required": ["field_0"], "properties": fields}
    named = {"name": f"tool_{number}", "description": prose(400)}
    if api == "messages":
        return named | {"input_schema": schema}
    function = named | {"parameters": schema}
    return {"type": "function"} | (function if api == "responses" else {"function": function})


def call_and_result(api):
    call, arguments, result = f"call_{random_words.getrandbits(96):x}", {"field_0": prose(60)}, prose(3400)
    if api == "messages":
        use = {"type": "tool_use", "id": call, "name": "tool_1", "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": call, "content": result}
        return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]
    function = {"name": "tool_1", "arguments": json.dumps(arguments)}
    if api == "responses":
        output = {"type": "function_call_output", "call_id": call, "output": result}
        return [{"type": "function_call", "call_id": call, **function}, output]
    asking = {"role": "assistant", "tool_calls": [{"id": call, "type": "function", "function": function}]}
    return [asking, {"role": "tool", "tool_call_id": call, "content": result}]


@cache
def traffic(api, scale):
    """Each call of a conversation sends `request`, with the first so many of its messages under `history_key`."""
    request = {"model": "claude-opus-5", "max_tokens": 1024} if api == "messages" else {"model": "gpt-5.4"}
    conversations = [[{"role": "user", "content": prose(1500)}] for _ in range(CONVERSATIONS)]
    for messages in conversations:
        for _ in range(scale * (CALLS - 1)):
            messages += call_and_result(api)
    return {
        "request": request | {"tools": [tool(api, number) for number in range(scale * TOOLS)]},
        "history_key": "input" if api == "responses" else "messages",
        "conversations": conversations,
        "lengths": [1 + 2 * scale * call for call in range(CALLS)],
    }


def stub(scales):
    """It answers with stored bytes, at once. A client's base URL is /SCALE/plain or /SCALE/streamed."""
    turn = Turn(prose(600), [Call("tool_2", {"field_0": prose(60)})], [Search("orders", ["tool_2"])])
    answers = {("v1", "exchanges", "exchanges"): b'{"accepted": 0}'}
    for api in APIS:
        for scale in scales:
            response, events = REPLIES[api](traffic(api, scale)["request"], turn, 1)
            answers[str(scale), "plain", api] = compact(response)
            answers[str(scale), "streamed", api] = b"".join(sse(event) for event in events if isinstance(event, dict))

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            parts = self.path.split("/")
            body = answers[parts[1], parts[2], parts[-1]]
            kind = b"text/event-stream" if parts[2] == "streamed" else b"application/json"
            self.wfile.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n%b" % (kind, len(body), body)
            )

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def sse(event):
    return b"event: %b\ndata: %b\n\n" % (event.get("type", "message").encode(), compact(event))
