"""The store's tables, as Arrow schemas. A test holds the migrations to them.

There are no keys or indexes: they would multiply the size of a row, and the one writer drops repeats itself.
"""

from typing import NamedTuple

import pyarrow as pa

from toolpin_collector.records import LABELS

_IDS = ("id", "request_id", "session", "session_key", "previous", "trace", "span", "parent_span")
HASHED_COLUMNS = (*_IDS, "parent_session")
TOKEN_COLUMNS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output", "first_pass")

_TEXT, _BYTES, _FLAG, _TIME = pa.string(), pa.binary(), pa.bool_(), pa.float64()
_HASH = _COUNT = pa.int64()
_NAMES = pa.list_(_TEXT)


class Table(NamedTuple):
    name: str
    schema: pa.Schema
    required: tuple[str, ...]  # the columns that the store refuses to leave null


def _table(name: str, types: dict[str, pa.DataType], required: tuple[str, ...] = ()) -> Table:
    return Table(name, pa.schema(types), required)


def _list_of(**fields: pa.DataType) -> pa.DataType:
    return pa.list_(pa.struct(fields))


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
        "draw": pa.float64(),  # from 0 to 1; a session is treated if this is under its experiment's share
        "region": _TEXT,
        **dict.fromkeys(("web_searches", "file_searches"), _COUNT),
        "forced": _NAMES,
        "warms_cache": _FLAG,
    },
    required=("id", "digest", "imported", "agent"),
)
_BODIES = {"id": _TEXT, "body": _TEXT, "imported": _TIME}
_LISTING = {"server": _TEXT, "catalog": _TEXT, "imported": _TIME}
_DOCUMENT = {"kind": _TEXT, "name": _TEXT, "saved": _TIME, "body": _BYTES}
CATALOGS = _table("catalogs", {**_BODIES, "base": _TEXT, "packed": _BYTES}, required=tuple(_BODIES))
DEFINITIONS = _table("definitions", _BODIES, required=tuple(_BODIES))
LISTINGS = _table("listings", _LISTING, required=tuple(_LISTING))
DIGESTS = _table("digests", {"agent": _TEXT, "name": _TEXT, "catalog": _TEXT, "imported": _TIME})
DOCUMENTS = _table("documents", _DOCUMENT, required=tuple(_DOCUMENT))
CHANGES = _table("changes", {"agent": _TEXT, "body": _BYTES})
INBOX = _table("inbox", {"body": _BYTES})
EXPORTED = (DEFINITIONS, CATALOGS, LISTINGS, RECORDS)  # each after what it refers to
ALL = (*EXPORTED, DIGESTS, DOCUMENTS, CHANGES, INBOX)
