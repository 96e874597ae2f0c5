"""Arrow columns as NumPy arrays, and the joins that linking does on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from toolpin_analysis.model.evidence import Flags, Floats, Ints, Texts

NO_ID = 0  # ids are 64-bit hashes, so any one value can stand for "none"


def _filled(column: pa.Array, null: int) -> NDArray[Any]:
    if column.null_count == len(column):
        return np.full(len(column), null)
    values: NDArray[Any] = (column.fill_null(null) if column.null_count else column).to_numpy(zero_copy_only=False)
    return values


def floats(column: pa.Array) -> Floats:
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    numbers = column.cast(pa.int8()) if pa.types.is_boolean(column.type) else column
    return np.array(numbers.to_numpy(zero_copy_only=False), dtype=np.float64)


def ids(column: pa.Array) -> Ints:
    return np.array(_filled(column, NO_ID), dtype=np.int64)


def flags(column: pa.Array) -> Flags:
    return np.array(_filled(column, False), dtype=np.bool_)


def distinct(column: pa.Array) -> list[str]:
    return sorted(value for value in column.unique().to_pylist() if value is not None)


def indexes(column: pa.Array, values: list[str]) -> Ints:
    """Each item's position in `values`, or -1."""
    if not values:
        return np.full(len(column), -1)
    found = pc.index_in(column, value_set=pa.array(values, pa.string()))
    return np.array(_filled(found, -1), dtype=np.int64)


def texts(column: pa.Array) -> Texts:
    if column.null_count == len(column):
        return np.full(len(column), None, np.object_)
    values = distinct(column)
    return np.array([*values, None], dtype=np.object_)[indexes(column, values)]


@dataclass(frozen=True)
class Flat:
    """The items of a list column, and the row that each came from."""

    row: Ints
    items: pa.Array

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> "Flat":
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        return cls(column.value_parent_indices().to_numpy(), column.flatten())

    def __getitem__(self, field: str) -> pa.Array:
        return self.items.field(field)


def lookup(keys: Ints, wanted: Ints) -> Ints:
    """The position in `keys` of each of `wanted` (the first, if it repeats), or -1."""
    if not len(wanted) or not len(keys):
        return np.full(len(wanted), -1)
    found = pc.index_in(pa.array(wanted, pa.int64()), value_set=pa.array(keys, pa.int64()))
    return np.array(_filled(found, -1), dtype=np.int64)


def first_valid(values: pa.Array, group: Ints, groups: int, among: Flags | bool = True) -> pa.Array:
    """For each group, the first of its values that is not null. Group -1 is none."""
    if values.null_count == len(values):
        return pa.nulls(groups, values.type)
    given, first = np.flatnonzero(flags(values.is_valid()) & among), np.full(groups + 1, len(values))
    np.minimum.at(first, group[given], given)
    return values.take(pa.array(first[:-1], mask=first[:-1] == len(values)))


def is_in(wanted: Ints, keys: Ints) -> Flags:
    """NumPy's `isin` takes ten times as long on large integers."""
    return lookup(keys, wanted) >= 0


def sort_order(keys: Sequence[Ints | Floats], then: Sequence[Ints | Floats]) -> Ints:
    """By the first key, then the next. Few rows tie on all of `keys`, so only those are sorted by the rest."""
    order = np.lexsort(keys[::-1])
    differs = np.any([np.abs(np.diff(key[order])) > 0 for key in keys], axis=0)  # NaN ties with anything
    tied = ~(np.append(True, differs) & np.append(differs, True))[: len(order)]
    rows = order[tied]
    order[tied] = rows[np.lexsort([key[rows] for key in (*keys, *then)][::-1])]
    return order


def all_differ(values: Ints) -> bool:
    return bool(np.diff(np.sort(values)).all())


def latest_match(keys: Ints, places: Ints | Floats, wanted: Ints, up_to: Ints | Floats) -> Ints:
    """For each of `wanted`, the index of the equal key with the highest place not above `up_to`, or -1."""
    if not len(wanted):
        return np.empty(0, np.int64)
    every_key = lookup(keys, np.concatenate([keys, wanted]))  # positions are nearly in order, and so sort faster
    order = np.lexsort((np.concatenate([places, up_to]), every_key))
    last_key = np.maximum.accumulate(np.where(order < len(keys), np.arange(len(order)), -1))
    match = np.where((last_key >= 0) & (every_key[order][last_key] == every_key[order]), order[last_key], -1)
    unsorted = np.empty_like(match)
    unsorted[order] = match
    return unsorted[len(keys) :]


def pick(values: Ints, positions: Ints) -> Ints:
    """`values[positions]`, where position -1 gives -1."""
    return np.append(values, -1)[positions]
