"""A request's tool list, cut down once and then recognised by its bytes."""

import hashlib
from collections import deque
from dataclasses import dataclass

import msgspec

from toolpin_exporter._json import Json, decode
from toolpin_exporter._tools import cut_tools, is_chat_tool

_ANY = msgspec.json.Decoder()
_STAND_IN = b'"toolpin:known"'


@dataclass(frozen=True)
class Catalog:
    digest: str
    json: bytes
    has_cache_marker: bool
    in_chat_shape: bool


@dataclass(slots=True)
class _Seen:
    raw: bytes
    catalog: Catalog | None
    places: tuple[int, ...] = ()  # where it last began in a request, counted from the start and from the end


class Catalogs:
    def __init__(self) -> None:
        self._recent: deque[_Seen] = deque(maxlen=32)
        self._unclaimed_bytes = 0

    def read_request(self, body: bytes) -> tuple[Json, Catalog | None]:
        """The tools are most of a request and rarely move, so a list seen before is cut out and not parsed again."""
        for seen in self._recent:
            for place in seen.places:
                if body.startswith(seen.raw, place):
                    start, view = place % len(body), memoryview(body)
                    request = decode(b"".join([view[:start], _STAND_IN, view[start + len(seen.raw) :]]))
                    if bytes(request.get("tools", b"")) == _STAND_IN:
                        return request, seen.catalog
        request = decode(body)
        if "tools" not in request:
            return request, self.get(request.get("functions") or request.get("toolConfig", {}).get("tools"))
        seen = self._see(bytes(request["tools"]))
        key = body.find(b'"tools":' + seen.raw) if seen.catalog else -1
        start = key + len(b'"tools":')
        seen.places = (start - len(body), start) if key >= 0 else ()
        return request, seen.catalog

    def get(self, raw: msgspec.Raw | None) -> Catalog | None:
        return None if raw is None else self._see(bytes(raw)).catalog

    def claim_bytes(self) -> int:
        """The size of the catalogs made since the last call, for the queue's memory bound."""
        size, self._unclaimed_bytes = self._unclaimed_bytes, 0
        return size

    def _see(self, raw: bytes) -> _Seen:
        for seen in self._recent:
            if seen.raw == raw:
                return seen
        seen = _Seen(raw, _catalog(cut_tools(decode(raw, _ANY))))
        self._recent.appendleft(seen)
        self._unclaimed_bytes += len(seen.catalog.json) if seen.catalog else 0
        return seen


def _catalog(tools: list[Json]) -> Catalog | None:
    if not tools:
        return None
    encoded = msgspec.json.encode(tools)
    return Catalog(
        digest=hashlib.sha256(encoded).hexdigest()[:32],
        json=encoded,
        has_cache_marker=any("cache_control" in tool for tool in tools),
        in_chat_shape=any(map(is_chat_tool, tools)),
    )
