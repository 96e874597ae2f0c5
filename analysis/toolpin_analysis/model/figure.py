"""A number that says how sure it is."""

from typing import Literal

from msgspec import Struct

Basis = Literal["measured", "estimated", "assumed"]
End = Literal["value", "low", "high"]
_STRONGEST_FIRST: tuple[Basis, ...] = ("measured", "estimated", "assumed")


class Figure(Struct, frozen=True):
    """A value with its 90% range."""

    value: float
    low: float
    high: float
    basis: Basis

    def times(self, factor: float) -> "Figure":
        low, high = sorted((float(self.low * factor), float(self.high * factor)))
        return Figure(float(self.value * factor), low, high, self.basis)


def weakest(*bases: Basis) -> Basis:
    return max(bases, key=_STRONGEST_FIRST.index)
