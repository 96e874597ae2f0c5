"""Stands in for Anthropic's API inside the process, so the tutorial needs no key. All that it says is generated."""

import json
import random
import uuid
from typing import Any

import httpx2

_THINGS = ("ticket", "customer", "order", "invoice", "refund", "article", "shipment", "coupon")
TOOLS = [
    {
        "name": f"{verb}_{thing}",
        "description": f"{verb.capitalize()} a {thing}. " + f"Give the {thing}'s number, and say why. " * 30,
        "input_schema": {"type": "object", "properties": {"number": {"type": "string"}}},
    }
    for thing in _THINGS
    for verb in ("get", "create", "update", "close")
]
_SHARE_OF_TICKETS = {
    "get_ticket": 1,
    "get_customer": 0.8,
    "update_ticket": 0.7,
    "get_order": 0.4,
    "create_refund": 0.03,
}
_SOLVED = 0.99
_CHARACTERS_A_TOKEN = 4


def http_client() -> httpx2.Client:
    return httpx2.Client(transport=httpx2.MockTransport(_answer))


def _answer(request: httpx2.Request) -> httpx2.Response:
    asked = json.loads(request.content)
    ticket = random.Random(asked["messages"][0]["content"])
    needed = [name for name, share in _SHARE_OF_TICKETS.items() if ticket.random() < share]
    missing = [tool["name"] for tool in asked["tools"] if tool.get("defer_loading") and tool["name"] in needed]
    loaded = [tool for tool in asked["tools"] if not tool.get("defer_loading")]
    found = [tool for tool in asked["tools"] if tool["name"] in missing]
    tokens = _tokens(loaded, found, asked["messages"])
    content: list[dict[str, Any]]
    if asked["messages"][1:]:
        content = [{"type": "text", "text": "Solved." if ticket.random() < _SOLVED else "Passed to a person."}]
    else:
        content = [{"type": "tool_use", "id": _id("toolu"), "name": name, "input": {}} for name in needed]
        if missing:
            content[:0] = _search(missing)
            tokens += _tokens(loaded, asked["messages"])  # the prompt is read before the search too
    reply = {
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": asked["model"],
        "content": content,
        "stop_reason": "end_turn" if asked["messages"][1:] else "tool_use",
        "usage": {"input_tokens": tokens, "output_tokens": _tokens(content)},
    }
    return httpx2.Response(200, json=reply)


def _search(names: list[str]) -> list[dict[str, Any]]:
    use = {"type": "server_tool_use", "id": _id("srvtoolu"), "name": "tool_search_tool_bm25", "input": {"query": ""}}
    references = [{"type": "tool_reference", "tool_name": name} for name in names]
    result = {"type": "tool_search_tool_search_result", "tool_references": references}
    return [use, {"type": "tool_search_tool_result", "tool_use_id": use["id"], "content": result}]


def _tokens(*parts: object) -> int:
    return len(json.dumps(parts)) // _CHARACTERS_A_TOKEN


def _id(kind: str) -> str:
    return f"{kind}_{uuid.uuid4().hex}"
