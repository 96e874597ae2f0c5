"""Tool lists that keep changing, stored as what each changed.

Past its first lists, an agent's next one is written out with its definitions and compressed against a base: the tools
the agent has lately sent. Both are rows of `catalogs` with `packed` set. A patch names its `base`, and a base none.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
import xxhash
from msgspec.structs import replace
from zstandard import (
    DICT_TYPE_RAWCONTENT,
    ZstdCompressionDict,
    ZstdCompressionParameters,
    ZstdCompressor,
    ZstdDecompressor,
)

from toolpin_collector.records import Catalog, Definition, Entry

Row = dict[str, Any]
PLAIN_LISTS = 50  # an agent's first; ordinary agents never send more
_BASE_BYTES = 2 * 2**20
_MOST_AGENTS = 32  # whose bases are held in memory
_PATCHES_A_BASE = 4  # in bytes: a base is renewed once its patches have taken this many times its own space
_LONG_MATCHES = ZstdCompressionParameters.from_level(6, min_match=7)  # halves the patch of a shuffled list


class _Tool(msgspec.Struct, array_like=True):
    """It leaves out the definition's id, which follows from its text and would not compress."""

    entry: Entry
    text: tuple[str, str | None, str | None, str | None] | None


class _Base:
    def __init__(self) -> None:
        self._tools: dict[str, bytes] = {}  # by name, the longest unused first
        self._id, self._compressor, self._allowance = "", ZstdCompressor(), 0

    def rows(self, catalog: Catalog, tools: list[bytes]) -> Iterator[Row]:
        for entry, tool in zip(catalog.entries, tools, strict=True):
            self._tools.pop(entry.name, None)
            self._tools[entry.name] = tool
        if self._allowance <= 0:
            yield self._renew()
        packed = self._compressor.compress(_array(tools))
        self._allowance -= len(packed)
        body = msgspec.json.encode(replace(catalog, id="-", entries=[])).decode()
        yield {"id": catalog.id, "body": body, "base": self._id, "packed": packed}

    def _renew(self) -> Row:
        excess = sum(map(len, self._tools.values())) - _BASE_BYTES
        while excess > 0:
            excess -= len(self._tools.pop(next(iter(self._tools))))
        text = _array(self._tools.values())
        packed = ZstdCompressor().compress(text)
        self._id, self._allowance = f"base-{xxhash.xxh3_64_hexdigest(text)}", _PATCHES_A_BASE * len(packed)
        self._compressor = ZstdCompressor(
            dict_data=ZstdCompressionDict(text, DICT_TYPE_RAWCONTENT), compression_params=_LONG_MATCHES
        )
        return {"id": self._id, "body": "{}", "packed": packed}


class Patcher:
    def __init__(self) -> None:
        self._lists: Counter[str] = Counter()
        self._bases: dict[str, _Base] = {}

    def rows(self, agent: str, catalog: Catalog, definitions: Mapping[str, Definition]) -> list[Row]:
        """The rows that stand for a new catalog and its definitions, or none if it should be stored as it is."""
        self._lists[agent] += 1
        named = (entry.definition for entry in catalog.entries if entry.definition)
        if self._lists[agent] <= PLAIN_LISTS or not all(key in definitions for key in named):
            return []
        base = self._bases.pop(agent) if agent in self._bases else _Base()
        self._bases[agent] = base
        if len(self._bases) > _MOST_AGENTS:
            del self._bases[next(iter(self._bases))]
        return list(base.rows(catalog, [_encode(each, definitions) for each in catalog.entries]))


def _array(items: Iterable[bytes]) -> bytes:
    return b"[%b]" % b",".join(items)


def _encode(entry: Entry, definitions: Mapping[str, Definition]) -> bytes:
    found = definitions.get(entry.definition or "")
    text = (found.name, found.description, found.parameters, found.examples) if found else None
    return msgspec.json.encode(_Tool(replace(entry, definition=None), text))


def read_catalogs(rows: list[Row]) -> tuple[dict[str, Catalog], dict[str, Definition]]:
    """The catalogs among rows of `catalogs` that include their bases, and the definitions that patches hold."""
    bases = {row["id"]: _decompressor(row["packed"]) for row in rows if row.get("packed") and not row.get("base")}
    plain, items = msgspec.json.Decoder(Catalog), msgspec.json.Decoder(list[msgspec.Raw])
    catalogs = {row["id"]: replace(plain.decode(row["body"]), id=row["id"]) for row in rows if not row.get("packed")}
    definitions: dict[str, Definition] = {}
    entries: dict[int, Entry] = {}

    def entry_of(tool: msgspec.Raw) -> Entry:
        if (key := xxhash.xxh3_128_intdigest(tool)) not in entries:
            entries[key] = _decode(tool, definitions)
        return entries[key]

    for row in (row for row in rows if row.get("base") in bases):
        tools = items.decode(bases[row["base"]].decompress(row["packed"]))
        catalogs[row["id"]] = replace(plain.decode(row["body"]), id=row["id"], entries=list(map(entry_of, tools)))
    return catalogs, definitions


def _decompressor(base: bytes) -> ZstdDecompressor:
    return ZstdDecompressor(ZstdCompressionDict(ZstdDecompressor().decompress(base), DICT_TYPE_RAWCONTENT))


def _decode(raw: msgspec.Raw, definitions: dict[str, Definition]) -> Entry:
    tool = msgspec.json.decode(raw, type=_Tool)
    if tool.text is None:
        return tool.entry
    name, description, *written = tool.text
    definition = Definition.of(name, description, *(each and msgspec.json.decode(each) for each in written))
    definitions[definition.id] = definition
    return replace(tool.entry, definition=definition.id)
