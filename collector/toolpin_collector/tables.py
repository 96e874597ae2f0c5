"""The store's tables, and the Arrow schemas that follow from them. A test holds the migrations to them.

There are no keys or indexes: they would multiply the size of a row, and the one writer drops repeats itself.
"""

from functools import cache
from typing import Any

import pyarrow as pa
from sqlalchemy import ARRAY, BigInteger, Boolean, Column, Double, LargeBinary, MetaData, String, Table
from sqlalchemy.types import TypeEngine, UserDefinedType

from toolpin_collector.records import LABELS

_IDS = ("id", "request_id", "session", "session_key", "previous", "trace", "span", "parent_span")
HASHED_COLUMNS = (*_IDS, "parent_session")
TOKEN_COLUMNS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output", "first_pass")

METADATA = MetaData()
_TEXT, _BYTES, _FLAG, _TIME = String(), LargeBinary(), Boolean(), Double[float]()
_HASH = _COUNT = BigInteger()
_NAMES = ARRAY(_TEXT)
_IN_ARROW = {
    String: pa.string(),
    LargeBinary: pa.binary(),
    Boolean: pa.bool_(),
    Double: pa.float64(),
    BigInteger: pa.int64(),
}


class _Struct(UserDefinedType[Any]):
    """The dialect has such a type too, but an analysis of logs would then have to load the dialect."""

    def __init__(self, fields: dict[str, TypeEngine[Any]]) -> None:
        self.fields = fields


@cache
def arrow_schema(table: Table) -> pa.Schema:
    return pa.schema({column.name: _in_arrow(column.type) for column in table.columns})


def _in_arrow(kind: TypeEngine[Any]) -> pa.DataType:
    if isinstance(kind, ARRAY):
        return pa.list_(_in_arrow(kind.item_type))
    if isinstance(kind, _Struct):
        return pa.struct({name: _in_arrow(field) for name, field in kind.fields.items()})
    return _IN_ARROW[type(kind)]


def _table(name: str, types: dict[str, TypeEngine[Any]]) -> Table:
    return Table(name, METADATA, *(Column(column, kind) for column, kind in types.items()))


def _list_of(**fields: TypeEngine[Any]) -> TypeEngine[Any]:
    return ARRAY(_Struct(fields))


# Rows are appended by position, so a new column goes last, as its migration puts it.
RECORDS = _table(
    "records",
    {
        **dict.fromkeys(_IDS, _HASH),
        "digest": _HASH,  # of the whole record: an exact repeat is dropped, any other copy is kept for merging
        "imported": _TIME,
        **dict.fromkeys(("agent", "source", "kind", "host", "provider", "platform", "api", "model"), _TEXT),
        **dict.fromkeys(("start", "latency", "ttft"), _TIME),
        **dict.fromkeys(("naming", "step", "status", *TOKEN_COLUMNS, "deferred_count", "definition_tokens"), _COUNT),
        **dict.fromkeys(("error", "error_tool", "cache_scope", "catalog", "supplied"), _TEXT),
        "inherits": _FLAG,
        "loaded": _NAMES,
        "gaps": _NAMES,
        "calls": _list_of(
            name=_TEXT, id=_HASH, server=_TEXT, failed=_FLAG, server_side=_FLAG, pass_index=_COUNT, via=_TEXT
        ),
        "searches": _list_of(
            server_side=_FLAG,
            id=_HASH,
            found=_NAMES,
            query=_TEXT,
            seconds=_TIME,
            beside=_FLAG,
            pass_index=_COUNT,
            via=_TEXT,
        ),
        "outcomes": _list_of(id=_HASH, name=_TEXT, server=_TEXT, failed=_FLAG, found=_NAMES, query=_TEXT, via=_TEXT),
        "passes": _list_of(kind=_TEXT, model=_TEXT, **dict.fromkeys(TOKEN_COLUMNS[:-1], _COUNT)),
        "pass_count": _COUNT,
        **dict.fromkeys(("tier", "framework", "client_version", "place", *LABELS), _TEXT),
        "success": _FLAG,
        "parent_session": _HASH,
        "draw": Double(),  # from 0 to 1; a session is treated if this is under its experiment's share
        "region": _TEXT,
        **dict.fromkeys(("web_searches", "file_searches"), _COUNT),
        "forced": _NAMES,
        "warms_cache": _FLAG,
    },
)
_BODIES: dict[str, TypeEngine[Any]] = {"id": _TEXT, "body": _TEXT, "imported": _TIME}
CATALOGS = _table("catalogs", {**_BODIES, "base": _TEXT, "packed": _BYTES})
DEFINITIONS = _table("definitions", _BODIES)
LISTINGS = _table("listings", {"server": _TEXT, "catalog": _TEXT, "imported": _TIME})
DIGESTS = _table("digests", {"agent": _TEXT, "name": _TEXT, "catalog": _TEXT, "imported": _TIME})
DOCUMENTS = _table("documents", {"kind": _TEXT, "name": _TEXT, "saved": _TIME, "body": _BYTES})
CHANGES = _table("changes", {"agent": _TEXT, "body": _BYTES})
EXPORTED = (DEFINITIONS, CATALOGS, LISTINGS, RECORDS)  # each after what it refers to
