"""The store's tables. Arrow schemas and queries follow from these, and a test holds the migrations to them.

There are no keys or indexes: they would multiply the size of a row, and the one writer drops repeats itself.
"""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from duckdb_sqlalchemy.datatypes import Struct
from sqlalchemy import ARRAY, BigInteger, Boolean, Column, Double, LargeBinary, MetaData, String, Table
from sqlalchemy.types import TypeEngine

from toolpin_collector.records import LABELS

HASHED_COLUMNS = ("id", "request_id", "session", "session_key", "previous", "trace", "span", "parent_span")
TOKEN_COLUMNS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output", "first_pass")

_Types = Mapping[str, TypeEngine[Any]]
_TEXT, _HASH, _COUNT, _FLAG, _BYTES = String(), BigInteger(), BigInteger(), Boolean(), LargeBinary()
_TIME: Double[float] = Double()
_NAMES = ARRAY(_TEXT)
_ARROW_TYPES: dict[type, pa.DataType] = {
    String: pa.string(),
    BigInteger: pa.int64(),
    Boolean: pa.bool_(),
    Double: pa.float64(),
    LargeBinary: pa.binary(),
}

METADATA = MetaData()


def _table(name: str, types: _Types, required: tuple[str, ...]) -> Table:
    return Table(name, METADATA, *(Column(key, kind, nullable=key not in required) for key, kind in types.items()))


def _list_of(**fields: TypeEngine[Any]) -> TypeEngine[Any]:
    return ARRAY(Struct(dict(fields)))


# Rows are appended by position, so a new column goes last, as its migration puts it.
RECORDS = _table(
    "records",
    {
        **dict.fromkeys(HASHED_COLUMNS, _HASH),
        "digest": _HASH,  # of the whole record: an exact repeat is dropped, any other copy is kept for merging
        "imported": _TIME,
        **dict.fromkeys(("agent", "source", "kind", "host", "provider", "platform", "api", "model"), _TEXT),
        **dict.fromkeys(("start", "latency", "ttft"), _TIME),
        **dict.fromkeys(("naming", "step", "status", *TOKEN_COLUMNS, "deferred_count", "definition_tokens"), _COUNT),
        **dict.fromkeys(("error", "error_tool", "cache_scope", "catalog", "supplied"), _TEXT),
        "inherits": _FLAG,
        "loaded": _NAMES,
        "gaps": _NAMES,
        "calls": _list_of(name=_TEXT, id=_HASH, server=_TEXT, failed=_FLAG, server_side=_FLAG, pass_index=_COUNT),
        "searches": _list_of(
            server_side=_FLAG, id=_HASH, found=_NAMES, query=_TEXT, seconds=_TIME, beside=_FLAG, pass_index=_COUNT
        ),
        "outcomes": _list_of(id=_HASH, name=_TEXT, server=_TEXT, failed=_FLAG, found=_NAMES, query=_TEXT),
        "passes": _list_of(kind=_TEXT, model=_TEXT, **dict.fromkeys(TOKEN_COLUMNS[:-1], _COUNT)),
        "pass_count": _COUNT,
        **dict.fromkeys(("tier", "framework", "client_version", "place", *LABELS), _TEXT),
        "success": _FLAG,
    },
    required=("id", "digest", "imported", "agent"),
)
_BODIES: _Types = {"id": _TEXT, "body": _TEXT, "imported": _TIME}
CATALOGS = _table("catalogs", {**_BODIES, "base": _TEXT, "packed": _BYTES}, required=("id", "body", "imported"))
DEFINITIONS = _table("definitions", _BODIES, required=("id", "body", "imported"))
LISTINGS = _table(
    "listings", {"server": _TEXT, "catalog": _TEXT, "imported": _TIME}, required=("server", "catalog", "imported")
)
DOCUMENTS = _table(
    "documents",
    {"kind": _TEXT, "name": _TEXT, "saved": _TIME, "body": _BYTES},
    required=("kind", "name", "saved", "body"),
)
EXPORTED = (DEFINITIONS, CATALOGS, LISTINGS, RECORDS)  # each after what it refers to


def arrow_schema(table: Table) -> pa.Schema:
    return pa.schema({column.name: _arrow_type(column.type) for column in table.columns})


def _arrow_type(kind: TypeEngine[Any]) -> pa.DataType:
    if isinstance(kind, ARRAY):
        return pa.list_(_arrow_type(kind.item_type))
    if isinstance(kind, Struct):
        return pa.struct({name: _arrow_type(field) for name, field in kind.fields.items()})
    return _ARROW_TYPES[type(kind)]
