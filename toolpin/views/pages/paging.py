"""A long list, one page at a time."""

from collections.abc import Sequence
from math import ceil
from typing import Generic, TypeVar

_Row = TypeVar("_Row")


class Paged(Generic[_Row]):
    """A number past the end gives the last page."""

    def __init__(self, every: Sequence[_Row], number: int, size: int) -> None:
        self.last = max(ceil(len(every) / size), 1)
        self.number = min(number, self.last)
        self.rows = every[(self.number - 1) * size : self.number * size]
