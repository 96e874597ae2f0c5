"""Payloads in the shape that LiteLLM 1.114 logs. tests/sources/test_litellm_proxy.py checks the real thing."""

from tests.support.spans import EPOCH, SCHEMA

TOOLS = [
    {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"},
    {"name": "a", "description": "Does a.", "input_schema": SCHEMA, "defer_loading": True},
]


def payload(number=1, text="SECRET", **changes):
    """Claude searches, finds `a` and calls it."""
    search = {"id": f"srvtoolu_{number}", "function": {"name": TOOLS[0]["name"], "arguments": '{"query": "SECRET"}'}}
    found = {
        "type": "tool_search_tool_search_result",
        "tool_references": [{"type": "tool_reference", "tool_name": "a"}],
    }
    result = {"type": "tool_search_tool_result", "tool_use_id": search["id"], "content": found}
    message = {
        "role": "assistant",
        "content": text,
        "tool_calls": [{"id": f"toolu_{number}", "type": "function", "function": {"name": "a", "arguments": text}}],
        "provider_specific_fields": {"server_tool_calls": [search], "tool_results": [result]},
    }
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 50,
        "cache_read_input_tokens": 600,
        "cache_creation_input_tokens": 300,
    }
    return {
        "id": f"msg_{number}",
        "trace_id": f"random-{number}",
        "session_id": "",
        "call_type": "anthropic_messages",
        "status": "success",
        "model": "claude-sonnet-4-6",
        "custom_llm_provider": "anthropic",
        "startTime": EPOCH + 10.0 * number,
        "completionStartTime": EPOCH + 10.0 * number + 1,
        "endTime": EPOCH + 10.0 * number + 3,
        "stream": True,
        "metadata": {"user_api_key_alias": "ada-laptop", "requester_ip_address": "SECRET"},
        "request_tags": ["team:pay"],
        "messages": [{"role": "user", "content": text}],
        "model_parameters": {"tools": TOOLS},
        "response": {
            "id": f"msg_{number}",
            "object": "chat.completion",
            "choices": [{"message": message}],
            "usage": usage,
        },
        **changes,
    }
