"""Records as Arrow columns: the shape that is stored, exported and analysed.

Ids become 64-bit hashes. They only ever need comparing, and a session name may be personal.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import msgspec
import pyarrow as pa
import xxhash

from toolpin_collector.records import LABELS, Catalog, Definition, Record

_TEXT, _HASH, _COUNT, _FLAG, _TIME = pa.string(), pa.int64(), pa.int64(), pa.bool_(), pa.float64()
_NAMES = pa.list_(_TEXT)
_CALL = pa.struct(
    {"name": _TEXT, "id": _HASH, "server": _TEXT, "failed": _FLAG, "server_side": _FLAG, "pass_index": _COUNT}
)
_SEARCH = pa.struct(
    {
        "server_side": _FLAG,
        "id": _HASH,
        "found": _NAMES,
        "query": _TEXT,
        "seconds": _TIME,
        "beside": _FLAG,
        "pass_index": _COUNT,
    }
)
_OUTCOME = pa.struct({"id": _HASH, "name": _TEXT, "server": _TEXT, "failed": _FLAG, "found": _NAMES, "query": _TEXT})
_HASHED = ("id", "request_id", "session", "session_key", "previous", "trace", "span", "parent_span")
_NESTED = ("calls", "searches", "outcomes", "passes")
TOKEN_COLUMNS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output", "first_pass")
_PASS = pa.struct({"kind": _TEXT, "model": _TEXT, **dict.fromkeys(TOKEN_COLUMNS[:-1], _COUNT)})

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
        "passes": pa.list_(_PASS),
        "pass_count": _COUNT,
        **dict.fromkeys(("tier", "framework", "client_version", "place", *LABELS), _TEXT),
        "success": _FLAG,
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
    columns = _columns(records, [field for field in ROW_SCHEMA if field.name in Record.__struct_fields__])
    columns["digest"] = [id_hash(msgspec.json.encode(record)) for record in records]
    columns["imported"] = [imported] * len(records)
    return pa.table(columns, schema=ROW_SCHEMA)


def _columns(items: Sequence[msgspec.Struct], fields: list[pa.Field]) -> dict[str, pa.Array]:
    by_field = zip(*map(msgspec.structs.astuple, items), strict=True)
    values = dict(zip(items[0].__struct_fields__, by_field, strict=True)) if items else {}
    return {field.name: _column(values.get(field.name, ()), field) for field in fields}


def _column(values: Sequence[Any], field: pa.Field) -> pa.Array:
    if field.name in _NESTED:
        fields = list(field.type.value_type)
        items = _columns(list(chain.from_iterable(values)), fields)
        offsets = pa.array(accumulate(map(len, values), initial=0), pa.int32())
        return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(list(items.values()), fields=fields))
    if values.count(None) == len(values):
        return pa.nulls(len(values), field.type)
    if field.name in _HASHED:
        values = [None if value is None else id_hash(value) for value in values]
    return pa.array(values, field.type)
