"""Reading provider bodies, and picking from them without trusting their shape."""

import json
from collections.abc import Collection
from typing import Any, TypedDict

import msgspec

Json = dict[str, Any]


class Body(TypedDict, total=False):
    """Every field of a request, response or chunk that is looked at. The decoder skips the rest."""

    tools: msgspec.Raw  # the bulk of a request, and nearly always the same bytes as last time
    functions: msgspec.Raw  # Chat Completions' older name for them
    toolConfig: "Body"  # where Bedrock Converse lists them
    model: Any
    modelId: Any
    stream: Any
    max_tokens: Any
    system: Any
    messages: Any
    input: Any
    cache_control: Any
    mcp_servers: Any
    thread: Any
    conversation: Any
    previous_response_id: Any
    prompt_cache_options: Any
    prompt_cache_retention: Any
    tool_choice: Any
    function_call: Any  # Chat Completions' older name for it
    toolChoice: Any  # Bedrock Converse's
    background: Any
    speed: Any
    inference_geo: Any
    deferred_tools: Any  # this and the next are OpenRouter's
    deferred_tools_details: Any
    usageMetadata: Any  # Gemini's, by which the collector says that it does not read that API
    id: Any
    request_id: Any
    type: Any
    object: Any
    role: Any
    status: Any
    created: Any
    created_at: Any
    service_tier: Any
    stop_reason: Any
    content: Any
    output: Any
    choices: Any
    usage: Any
    input_tokens: Any
    diagnostics: Any
    prompt_cache_diagnostics: Any
    error: Any
    message: Any
    stopReason: Any  # this and the next three are Bedrock's
    serviceTier: Any
    performanceConfig: Any
    ResponseMetadata: Any


class Event(Body, total=False):
    index: Any
    content_block: Any
    delta: Any
    item: Any
    response: Body
    messageStart: Any  # ConverseStream's events, as boto3 gives them
    contentBlockStart: Any
    contentBlockDelta: Any
    messageStop: Any
    metadata: Any


_PLAIN = (str, int, float)
BODY = msgspec.json.Decoder(Body)
EVENT = msgspec.json.Decoder(Event)


def decode(data: bytes, decoder: "msgspec.json.Decoder[Any]" = BODY) -> Json:
    try:
        value: Json = decoder.decode(data)
    except msgspec.DecodeError:
        # Text cut in the middle of an emoji holds half a surrogate pair, which msgspec refuses.
        value = decoder.decode(json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace"))
    return value


def pick(source: Any, keys: Collection[str]) -> Json:
    """The named fields that hold a plain value. A nested value is never carried along unseen."""
    kept = {}
    if isinstance(source, dict):
        for key, value in source.items():
            if key in keys and isinstance(value, _PLAIN):
                kept[key] = value
    return kept


def objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def child(source: Json, key: str) -> Json:
    value = source.get(key)
    return value if isinstance(value, dict) else {}


def kind(block: Json) -> str:
    value = block.get("type")
    return value if isinstance(value, str) else ""
