"""What JSON would take in memory once parsed, told without parsing it: `{},` is three bytes, and then a hundred.

Marks inside strings count too, because logs carry JSON as strings, which are parsed in their turn.
"""

import math
from typing import AnyStr

from toolpin_collector.ingest.limits import MAX_ENTRY_WEIGHT, MIB

_CONTAINER_BYTES, _VALUE_BYTES = 64, 32
ALWAYS_LIGHT_BYTES = MAX_ENTRY_WEIGHT // (1 + _CONTAINER_BYTES)
_WEIGHT_PER_COMPRESSED_BYTE = 300


def weigh(json: AnyStr) -> int:
    objects, arrays, commas = map(json.count, ("{", "[", ",") if isinstance(json, str) else (b"{", b"[", b","))
    return len(json) + _CONTAINER_BYTES * (objects + arrays) + _VALUE_BYTES * commas


def is_heavy(data: memoryview, container_marks: bytes = b"") -> bool:
    """Whether it is too much for one entry of a body. `container_marks` are bytes that count as `{` does."""
    if len(data) <= ALWAYS_LIGHT_BYTES:
        return False
    weight = 0
    for start in range(0, len(data), MIB):
        piece = data[start : start + MIB].tobytes()
        weight += weigh(piece) + _CONTAINER_BYTES * sum(map(piece.count, container_marks))
        if weight > MAX_ENTRY_WEIGHT:
            return True
    return False


def most_weight_in(file_size: int, compressed: bool) -> float:
    """The limit for one document. A plain file shows its size, but a small archive can stand for gigabytes."""
    return max(MAX_ENTRY_WEIGHT, _WEIGHT_PER_COMPRESSED_BYTE * file_size) if compressed else math.inf
