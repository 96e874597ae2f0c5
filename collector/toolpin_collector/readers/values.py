"""Values that every format holds: JSON, times and the names of tools."""

import json
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.records import MAX_QUERY_LENGTH, Count

_Shape = TypeVar("_Shape")
_ANY = msgspec.json.Decoder()
_COUNT: Any = Count | None
_FIRST_MILLISECOND = 10**11  # 1973 in milliseconds, and past the year 5000 in seconds
_CLOUD_IDS = {"msg_bdrk_": "bedrock", "msg_vrtx_": "vertex"}
_QUERY_KEYS = ("query", "pattern", "queries", "paths", "keywords", "goal")
LENIENT_JSON = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


def decode(document: bytes, decoder: msgspec.json.Decoder[_Shape]) -> _Shape:
    try:
        return decoder.decode(document)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        # JavaScript writes half a surrogate pair where it cuts text, and Python writes NaN. msgspec takes neither.
        return decoder.decode(_dump(LENIENT_JSON.decode(document.decode())))


def parse(document: bytes | str) -> Any:
    return decode(document.encode(errors="replace") if isinstance(document, str) else document, _ANY)


def parse_raw(raw: msgspec.Raw) -> Any:
    """The value of a field that was left undecoded, or None if it was absent."""
    return _ANY.decode(raw) if raw else None


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return _dump(value)


def _dump(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def instant(value: str | float | None) -> float | None:
    """Epoch seconds, from ISO 8601 (UTC if it has no zone) or from epoch seconds or milliseconds."""
    if not isinstance(value, str):
        return None if value is None else value / 1000 if value >= _FIRST_MILLISECOND else float(value)
    try:
        if value[4:5] != "-":
            return _unusual_instant(value.strip())
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise Unreadable(
            "a time is neither ISO 8601 (2026-12-01T09:00:00Z) nor epoch seconds or milliseconds"
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _unusual_instant(text: str) -> float | None:
    """An epoch in quotes, or ISO 8601 without its dashes."""
    if not text:
        return None
    return instant(float(text) if text[:9].isdecimal() and len(text) > 8 else datetime.fromisoformat(text).isoformat())


def count_in(fields: Json, key: str) -> int | None:
    try:
        count: int | None = msgspec.convert(fields.get(key), _COUNT, strict=False)
    except msgspec.ValidationError:
        raise Unreadable(f"`{key}` is not a count") from None
    return count


def split_mcp_name(name: str) -> tuple[str, str] | None:
    """The server and the member in a coding client's `mcp__server__tool`."""
    if not name.startswith("mcp__"):
        return None
    server, _, member = name[5:].partition("__")
    return (server, member) if server and member else None


def provider_of(model: str | None, default: str | None = None) -> str | None:
    """Gateways and coding clients serve one provider's models through another's API."""
    model = model or ""
    return "anthropic" if "claude" in model else "openai" if "gpt-" in model else default


def platform_of(response_id: str) -> str | None:
    return _CLOUD_IDS.get(response_id[:9])


def query_in(arguments: object) -> str | None:
    """What a search asked for. Any other argument is left out."""
    if not isinstance(arguments, dict):
        return None
    values = [arguments.get(key) for key in _QUERY_KEYS]
    parts = [part for value in values for part in (value if isinstance(value, list) else [value])]
    return " ".join(part for part in parts if isinstance(part, str))[:MAX_QUERY_LENGTH] or None
