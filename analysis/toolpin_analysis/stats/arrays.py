"""The kinds of array that statistics are made from."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def sorted_distinct(values: Ints) -> Ints:
    """NumPy's `unique` takes ten times as long on large integers."""
    ordered = np.sort(values)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
