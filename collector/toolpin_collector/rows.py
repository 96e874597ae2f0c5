"""Records as Arrow columns: the shape that is stored, exported and analysed.

Ids become 64-bit hashes. They only ever need comparing, and a session name may be personal.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import pyarrow as pa
import xxhash

from toolpin_collector.records import Catalog, Definition, Record

_TEXT, _HASH, _COUNT, _FLAG, _TIME = pa.string(), pa.int64(), pa.int64(), pa.bool_(), pa.float64()
_NAMES = pa.list_(_TEXT)
_CALL = pa.struct({"name": _TEXT, "id": _HASH, "server": _TEXT, "failed": _FLAG})
_SEARCH = pa.struct(
    {"server_side": _FLAG, "id": _HASH, "found": _NAMES, "query": _TEXT, "seconds": _TIME, "beside": _FLAG}
)
_OUTCOME = pa.struct({"id": _HASH, "name": _TEXT, "server": _TEXT, "failed": _FLAG, "found": _NAMES, "query": _TEXT})
_HASHED = ("id", "request_id", "session", "session_key", "previous", "trace", "span", "parent_span")
_NESTED = ("calls", "searches", "outcomes")
TOKEN_COLUMNS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output", "first_pass")

ROW_SCHEMA = pa.schema(
    {
        **dict.fromkeys(_HASHED, _HASH),
        "digest": _HASH,  # of the whole record: an exact repeat is dropped, any other copy is kept for merging
        "imported": _TIME,
        **dict.fromkeys(("agent", "source", "kind", "host", "provider", "platform", "api", "model"), _TEXT),
        **dict.fromkeys(("start", "latency", "ttft"), _TIME),
        **dict.fromkeys(("naming", "step", "status", *TOKEN_COLUMNS, "deferred_count", "definition_tokens"), _COUNT),
        **dict.fromkeys(("error", "error_tool", "cache_scope", "catalog", "supplied"), _TEXT),
        "inherits": _FLAG,
        "loaded": _NAMES,
        "gaps": _NAMES,
        "calls": pa.list_(_CALL),
        "searches": pa.list_(_SEARCH),
        "outcomes": pa.list_(_OUTCOME),
    }
)


@dataclass(frozen=True)
class Traffic:
    """One agent's rows, in any order and with any repeats, and what they refer to. `listings` is keyed by server."""

    agent: str
    rows: pa.Table
    catalogs: Mapping[str, Catalog]
    definitions: Mapping[str, Definition]
    listings: Mapping[str, Catalog]


def id_hash(text: str | bytes) -> int:
    return xxhash.xxh3_64_intdigest(text.encode() if isinstance(text, str) else text) - 2**63


def to_rows(records: Sequence[Record], imported: float) -> pa.Table:
    columns: dict[str, Sequence[Any]] = dict.fromkeys(Record.__struct_fields__, ())
    columns.update(
        zip(Record.__struct_fields__, zip(*map(msgspec.structs.astuple, records), strict=True), strict=False)
    )
    for name in _HASHED:
        columns[name] = [value and id_hash(value) for value in columns[name]]
    for name in _NESTED:
        columns[name] = [[_with_hashed_id(item) for item in items] for items in columns[name]]
    columns["digest"] = [id_hash(msgspec.json.encode(record)) for record in records]
    columns["imported"] = [imported] * len(records)
    return pa.table({name: columns[name] for name in ROW_SCHEMA.names}, schema=ROW_SCHEMA)


def _with_hashed_id(item: msgspec.Struct) -> dict[str, Any]:
    fields = msgspec.structs.asdict(item)
    fields["id"] = fields["id"] and id_hash(fields["id"])
    return fields
