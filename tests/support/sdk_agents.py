"""Small agent loops on the real SDKs. MARKER is planted wherever content or a secret can go."""

import json

from tests.support.provider_mock import CLIENT_SEARCH, Call, Search, Turn

MARKER = "PLANTED"
NAMES = [f"tool_{number}" for number in range(12)]
SCHEMA = {"type": "object", "properties": {"text": {"type": "string", "description": "What to work on"}}}
HEADERS = {"X-Secret": f"{MARKER}-header"}


def _described(name):
    return {"name": name, "description": f"Does the work of {name}. " * 30}


def script(number, mcp=True):
    """A session: search and call, call what is loaded, search in vain and answer."""
    wanted, arguments = NAMES[1 + number % 3], {"text": f"{MARKER}-argument"}
    remote = [Call("lookup", arguments, server="wiki", result=f"{MARKER}-mcp-result")] if mcp else []
    return [
        Turn(f"{MARKER}-reply", [Call(wanted, arguments)], [Search(f"{MARKER}-query", [wanted, NAMES[7]])]),
        Turn("", [*remote, Call(NAMES[0], arguments), Call(wanted, arguments)]),
        Turn(f"{MARKER}-answer", searches=[Search(f"{MARKER}-query")]),
    ]


def client_search_script(number):
    first, second, _ = script(number, mcp=False)
    return [Turn(searches=first.searches), second, Turn(f"{MARKER}-answer")]


def anthropic_tools(search):
    tools = [{**_described(name), "input_schema": SCHEMA, "defer_loading": name != NAMES[0]} for name in NAMES]
    tools[0]["cache_control"] = {"type": "ephemeral"}
    if search == "client":
        return [{**_described(CLIENT_SEARCH), "input_schema": SCHEMA}, *tools]
    hosted = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
    web = {"type": "web_search_20250305", "name": "web_search", "user_location": {"city": f"{MARKER}-city"}}
    return [hosted, web, {"type": "mcp_toolset", "mcp_server_name": "wiki"}, *tools]


def run_anthropic(client, number, stream=False, search="server"):
    messages = [{"role": "user", "content": [{"type": "text", "text": f"{MARKER}-prompt é {number}"}]}]
    server = {"type": "url", "name": "wiki", "url": f"https://{MARKER}.invalid", "authorization_token": MARKER}
    request = {
        "model": "claude-sonnet-4-6",
        "max_tokens": 1024,
        "system": f"{MARKER}-system",
        "metadata": {"user_id": f"{MARKER}-user"},
        "tools": anthropic_tools(search),
        "messages": messages,
        "extra_headers": HEADERS,
        **({"mcp_servers": [server]} if search == "server" else {}),
    }
    while True:
        if stream:
            with client.beta.messages.stream(**request) as events:
                message = events.get_final_message()
        else:
            message = client.beta.messages.create(**request)
        calls = [block for block in message.content if block.type == "tool_use"]
        if not calls:
            return message
        found = [{"type": "tool_reference", "tool_name": name} for name in (NAMES[1 + number % 3], NAMES[7])]
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "is_error": call.name == NAMES[0]}
            | {"content": found if call.name == CLIENT_SEARCH else f"{MARKER}-result"}
            for call in calls
        ]
        messages += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]


def run_responses(client, number, stream=False, search="server", chained=False):
    functions = [
        {"type": "function", **_described(name), "parameters": SCHEMA, "defer_loading": name != NAMES[0]}
        for name in NAMES
    ]
    server = {"type": "mcp", "server_label": "wiki", "server_url": f"https://{MARKER}.invalid"}
    request = {
        "model": "gpt-5.4",
        "instructions": f"{MARKER}-system",
        "metadata": {"note": MARKER},
        "tools": [
            {"type": "tool_search", "execution": search},
            {**server, "authorization": f"{MARKER}-token", "headers": HEADERS},
            *functions,
        ],
        "input": [{"role": "user", "content": f"{MARKER}-prompt é {number}"}],
        "extra_headers": HEADERS,
    }
    while True:
        answer = client.responses.create(**request, stream=stream)
        response = list(answer)[-1].response if stream else answer
        results = []
        for item in response.output:
            if item.type == "function_call":
                results.append({"type": "function_call_output", "call_id": item.call_id, "output": f"{MARKER}-result"})
            elif item.type == "tool_search_call" and item.execution == "client":
                found = [functions[1 + number % 3], functions[7]]
                results.append(
                    {"type": "tool_search_output", "call_id": item.call_id, "execution": "client", "tools": found}
                )
        if not results:
            return response
        if chained:
            request |= {"previous_response_id": response.id, "input": results}
        else:
            request["input"] += [*(item.to_dict() for item in response.output), *results]


def run_chat(client, number, stream=False):
    messages = [
        {"role": "system", "content": f"{MARKER}-system"},
        {"role": "user", "name": f"{MARKER}-user", "content": f"{MARKER}-prompt é {number}"},
    ]
    tools = [{"type": "function", "function": {**_described(name), "parameters": SCHEMA}} for name in NAMES]
    request = {"model": "gpt-5.4", "tools": tools, "messages": messages, "user": MARKER, "extra_headers": HEADERS}
    while True:
        if stream:
            with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                message = events.get_final_completion().choices[0].message
        else:
            message = client.chat.completions.create(**request).choices[0].message
        if not message.tool_calls:
            return message
        messages.append(message.to_dict())
        for call in message.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps([MARKER])})


# name: (the mock's client, the loop, its options, the model's script for a session)
AGENTS = {
    "messages": ("anthropic", run_anthropic, {}, script),
    "custom-search": ("anthropic", run_anthropic, {"search": "client"}, client_search_script),
    "responses": ("openai", run_responses, {}, script),
    "responses-chained": ("openai", run_responses, {"chained": True}, script),
    "responses-client-search": ("openai", run_responses, {"search": "client"}, client_search_script),
    "chat": ("openai", run_chat, {}, lambda number: script(number, mcp=False)),
}


def run_session(provider, client, agent, number, stream):
    _, loop, options, turns = AGENTS[agent]
    provider.script(*turns(number))
    return loop(client, number, stream=stream, **options)
