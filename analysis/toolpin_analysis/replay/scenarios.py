"""The replay's uncertain inputs, and the one way in which they become the range of a figure."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from toolpin_analysis.model.figure import Basis, End, Figure
from toolpin_analysis.stats import ranges

_ENDS: tuple[End, ...] = ("low", "high")


class Scenario(NamedTuple):
    """Which end of its range each uncertain input takes."""

    sizes: End = "value"
    stubs: End = "value"
    searches: End = "value"
    extra_tools: End = "value"
    seconds: End = "value"  # of a search that was not timed
    retries_go: bool = False  # a fruitless search goes with the fruitful one that follows it


CENTRAL = Scenario()
# A fruitless search may be a failed try for the tool that was found next, and then a pin would remove it too.
RETRIES_GO = Scenario(retries_go=True)
Statistic = Callable[[Scenario], float]
_INDEPENDENT = (
    [Scenario(searches=end) for end in _ENDS],
    [Scenario(extra_tools=end) for end in _ENDS],
    [Scenario(seconds=end) for end in _ENDS],
)
# A stub's size is a share of its tool's, so the error of the sizes is taken afresh for each size of stub.
_SIZES_BY_STUBS = {
    Scenario(stubs=stubs): [Scenario(stubs=stubs, sizes=end) for end in _ENDS] for stubs in ("value", *_ENDS)
}


def ranged(statistic: Statistic, noise: Iterable[ranges.Spread], basis: Basis, floor: float = 0) -> Figure:
    """The statistic, with a range that covers `noise` and each uncertain input.

    Independent errors add in quadrature. But a provider either bills stubs whole or does not, and retries either go
    or stay, so the range reaches in full to each end of those two.
    """
    central = statistic(CENTRAL)
    spreads = [*noise, *(ranges.spread_of(central, map(statistic, ends)) for ends in _INDEPENDENT)]
    retries = ranges.spread_of(central, [statistic(RETRIES_GO)])
    # Most agents have no stubs, and then the three are one.
    by_stubs = {(statistic(stubs), *map(statistic, sizes)) for stubs, sizes in _SIZES_BY_STUBS.items()}
    figures = [
        ranges.figure(value, [*spreads, ranges.spread_of(value, sizes)], basis, floor, retries)
        for value, *sizes in by_stubs
    ]
    low, high = min(each.low for each in figures), max(each.high for each in figures)
    return Figure(ranges.tidy(max(central, floor)), low, high, basis)
