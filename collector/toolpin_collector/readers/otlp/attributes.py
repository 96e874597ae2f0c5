"""Reading attribute values, which emitters write as numbers, strings, JSON text or structures."""

import re
from collections import defaultdict
from typing import Any

from toolpin_collector.readers.format import BAD_INPUT, Json, Unreadable
from toolpin_collector.readers.values import parse

_SESSION = (
    "gen_ai.conversation.id",
    "session.id",
    "langfuse.session.id",
    "gcp.vertex.agent.session_id",
    "traceloop.association.properties.session_id",
    "traceloop.association.properties.thread_id",
    "ai.telemetry.metadata.sessionId",
)


def text(attributes: Json, *keys: str) -> str | None:
    for key in keys:
        value = attributes.get(key)
        if (isinstance(value, str) and value) or type(value) is int:
            return str(value)
    return None


def number(attributes: Json, *keys: str) -> float | None:
    for key in keys:
        if (value := attributes.get(key)) not in (None, ""):
            try:
                if not isinstance(value, bool) and 0 <= (amount := float(value)) < float("inf"):
                    return amount
            except (ValueError, TypeError, OverflowError):
                pass
            raise Unreadable(f"{key} is not a number of 0 or more")
    return None


def count(attributes: Json, *keys: str) -> int | None:
    return None if (value := number(attributes, *keys)) is None else round(value)


def session_of(attributes: Json) -> str | None:
    return text(attributes, *_SESSION)


def structured(value: Any) -> Any:
    """None for text that is no JSON: SDKs cut long values short, and redact others."""
    try:
        return parse(value) if isinstance(value, str) else value
    except BAD_INPUT:
        return None


def is_cut_off(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("{", "[")) and structured(value) is None


def mapping(value: Any) -> Json:
    found = structured(value)
    return found if isinstance(found, dict) else {}


def mappings(value: Any) -> list[Json]:
    found = structured(value)
    return [item for item in map(mapping, found) if item] if isinstance(found, list) else []


def flattened(attributes: Json, prefix: str) -> list[Json]:
    """The list that was spread over the keys `prefix.0.name`, `prefix.1.name` and so on."""
    items: dict[int, Json] = defaultdict(dict)
    pattern = re.compile(re.escape(prefix) + r"\.(\d{1,9})\.(.+)")
    for key, value in attributes.items():
        if key.startswith(prefix) and (match := pattern.match(key)):
            items[int(match[1])][match[2]] = value
    return [items[index] for index in sorted(items)]
