"""A request's tool list, cut down once and then recognised by its bytes."""

import hashlib
from collections import OrderedDict
from dataclasses import dataclass
from itertools import islice
from weakref import WeakValueDictionary

import msgspec

from toolpin_exporter._bridges import Bridges, bridges_in
from toolpin_exporter._json import Json, decode
from toolpin_exporter._tools import cut_tools, is_chat_tool

_ANY = msgspec.json.Decoder()
_STAND_IN = b'"toolpin:known"'
_LISTS_TRIED_IN_PLACE = 8
MAX_SEEN_BYTES = 8 << 20


@dataclass(frozen=True)
class Catalog:
    digest: str
    json: bytes
    cache_marker: Json | None  # the last `cache_control` among the tools
    in_chat_shape: bool
    bridges: Bridges | None


@dataclass(slots=True)
class _Seen:
    raw: bytes
    catalog: Catalog | None
    places: tuple[int, ...] = ()  # where it last began in a request, counted from the start and from the end


class Catalogs:
    def __init__(self) -> None:
        self._seen: OrderedDict[bytes, _Seen] = OrderedDict()  # the latest last
        self._seen_bytes = 0
        # Queued lines share one copy of a list, even if it was forgotten in between.
        self._in_use: WeakValueDictionary[str, Catalog] = WeakValueDictionary()

    def read_request(self, body: bytes) -> tuple[Json, Catalog | None]:
        """The tools are most of a request and rarely move, so a list seen before is cut out and not parsed again."""
        for seen in islice(reversed(self._seen.values()), _LISTS_TRIED_IN_PLACE):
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

    def _see(self, raw: bytes) -> _Seen:
        if seen := self._seen.get(raw):
            self._seen.move_to_end(raw)
            return seen
        catalog = _catalog(cut_tools(decode(raw, _ANY)))
        seen = self._seen[raw] = _Seen(raw, catalog and self._in_use.setdefault(catalog.digest, catalog))
        self._seen_bytes += len(raw)
        while self._seen_bytes > MAX_SEEN_BYTES:
            self._seen_bytes -= len(self._seen.popitem(last=False)[0])
        return seen


def _catalog(tools: list[Json]) -> Catalog | None:
    if not tools:
        return None
    encoded = msgspec.json.encode(tools)
    return Catalog(
        digest=hashlib.sha256(encoded).hexdigest()[:32],
        json=encoded,
        cache_marker=next((tool["cache_control"] for tool in reversed(tools) if tool.get("cache_control")), None),
        in_chat_shape=any(map(is_chat_tool, tools)),
        bridges=bridges_in(tools),
    )
