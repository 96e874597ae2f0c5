"""Records as Arrow columns: the shape that is stored, exported and analysed.

Ids become 64-bit hashes. They only ever need comparing, and a session name may be personal.
"""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from toolpin_collector.records import Catalog, Definition, Record
from toolpin_collector.tables import HASHED_COLUMNS, RECORDS
from toolpin_collector.tables import TOKEN_COLUMNS as TOKEN_COLUMNS

ROW_SCHEMA = RECORDS.schema
_ROW = pa.struct(ROW_SCHEMA)
_NESTED = {field.name for field in ROW_SCHEMA if field.type.num_fields and field.type.value_type.num_fields}


@dataclass(frozen=True)
class Traffic:
    """One agent's rows, in any order and with any repeats, and what they refer to. `listings` is keyed by server."""

    agent: str
    rows: pa.Table
    catalogs: Mapping[str, Catalog]
    definitions: Mapping[str, Definition]
    listings: Mapping[str, Catalog]
    delegated: pa.Table | None = dataclasses.field(default=None, kw_only=True)  # the rows of its subagents


@dataclass(frozen=True)
class Crowd(Traffic):
    """The rows of many agents that are too small for a verdict. Each row's `agent` is its owner."""


@dataclass(frozen=True)
class Sample(Traffic):
    """Some sessions of a very large agent. `parts` gives them all, until the reader moves on."""

    parts: Iterator[Traffic]
    searches: bool  # in any part
    last_import: float  # of any part
    cut_sessions: Sequence[int] = ()  # the ids of those that are too long for one part
    experiment: Traffic | None = None  # the sessions of the latest one, sampled apart
    experiment_is_whole: bool = False


class Outline(NamedTuple):
    """What one query can say of an agent, before its rows are linked."""

    agent: str
    hosts: list[str | None]
    errors: list[str | None]
    sessions: int  # at most
    has_experiment: bool


def id_hash(text: str | bytes) -> int:
    return xxhash.xxh3_64_intdigest(text.encode() if isinstance(text, str) else text) - 2**63


def shown_id(hashed: int) -> str:
    """A stored id as people see it, in tables and addresses."""
    return f"{hashed + 2**63:016x}"


def draw_of(experiment: str, session: str) -> float:
    """The number from which exporters choose a session's arm. It needs the session's name, which is not stored."""
    return int.from_bytes(hashlib.sha256(f"{experiment}\n{session}".encode()).digest()[:4], "big") / 2**32


def to_rows(records: Sequence[Record], imported: float) -> pa.Table:
    values = _by_field(records)
    values["draw"] = [draw_of(r.experiment, r.session) if r.experiment and r.session else None for r in records]
    values["digest"] = [id_hash(msgspec.json.encode(record)) for record in records]
    values["imported"] = [imported] * len(records)
    return pa.Table.from_struct_array(_structs(values, _ROW))


def take_rows(rows: pa.Table, indexes: NDArray[np.int64]) -> pa.Table:
    """No row twice. About half of the columns hold only nulls, and need no moving."""
    filled = [name for name, each in zip(rows.column_names, rows.columns, strict=True) if each.null_count < len(each)]
    moved = dict(zip(filled, rows.select(filled).take(indexes).columns, strict=True))
    taken = [moved[name] if name in moved else rows[name][: len(indexes)] for name in rows.column_names]
    return pa.Table.from_arrays(taken, schema=rows.schema)


def with_null_columns(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The columns of `schema`, with nulls for those that `rows` lacks."""
    present = set(rows.column_names)
    # Nulls take as much memory as values, so the columns of one type share them.
    nulls = cache(partial(pa.nulls, len(rows)))
    columns = [rows[each.name] if each.name in present else nulls(each.type) for each in schema]
    return pa.Table.from_arrays(columns, schema=schema)


def _by_field(items: Sequence[msgspec.Struct]) -> dict[str, Sequence[Any]]:
    columns = zip(*map(msgspec.structs.astuple, items), strict=True)
    return dict(zip(items[0].__struct_encode_fields__, columns, strict=True)) if items else {}


def _structs(values: Mapping[str, Sequence[Any]], kind: pa.StructType) -> pa.StructArray:
    columns = [_column(values.get(field.name, ()), field.name, field.type) for field in kind]
    return pa.StructArray.from_arrays(columns, type=kind)


def _column(values: Sequence[Any], name: str, kind: pa.DataType) -> pa.Array:
    if not values or (values[0] is None and values.count(None) == len(values)):
        return pa.nulls(len(values), kind)
    if name in _NESTED and any(values):
        items = _structs(_by_field(list(chain.from_iterable(values))), kind.value_type)
        return pa.ListArray.from_arrays(pa.array([0, *accumulate(map(len, values))], pa.int32()), items)
    if name in HASHED_COLUMNS:
        hashes = {value: id_hash(value) for value in set(values) - {None}}
        values = list(map(hashes.get, values))
    return pa.array(values, kind)
