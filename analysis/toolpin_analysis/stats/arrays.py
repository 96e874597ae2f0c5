"""The kinds of array that statistics are made from, and what NumPy lacks for them."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def sorted_distinct(values: Ints) -> Ints:
    """NumPy's `unique` takes ten times as long on large integers."""
    ordered = np.sort(values)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])


def sums(index: Ints, values: Floats | Flags, length: int) -> Floats:
    """The total of `values` for each index below `length`. Any leading axes of `values` are kept."""
    leading = values.shape[:-1]
    rows = math.prod(leading)
    totals = np.bincount(in_rows(index, rows, length), values.ravel(), rows * length)
    return totals.astype(np.float64, copy=False).reshape(*leading, length)


def in_rows(index: Ints, rows: int, length: int) -> Ints:
    """The same places in each row of a table that has been flattened."""
    return index if rows == 1 else (index + length * np.arange(rows)[:, None]).ravel()
