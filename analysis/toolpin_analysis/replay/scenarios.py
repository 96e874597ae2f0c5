"""The replay's uncertain inputs, and the one way in which they become the range of a figure."""

from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import NamedTuple

from toolpin_analysis.model.figure import Basis, End, Figure
from toolpin_analysis.stats import ranges
from toolpin_analysis.stats.arrays import Floats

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
_INDEPENDENT = (
    [Scenario(searches=end) for end in _ENDS],
    [Scenario(extra_tools=end) for end in _ENDS],
    [Scenario(seconds=end) for end in _ENDS],
)
# A stub's size is a share of its tool's, so the error of the sizes is taken afresh for each size of stub.
_SIZES_BY_STUBS = {
    Scenario(stubs=stubs): [Scenario(stubs=stubs, sizes=end) for end in _ENDS] for stubs in ("value", *_ENDS)
}
# All that a range is made from, the central one first.
SCENARIOS = (*_SIZES_BY_STUBS, RETRIES_GO, *chain(*_INDEPENDENT, *_SIZES_BY_STUBS.values()))


@cache
def as_they_matter(scenarios: tuple[Scenario, ...], stubs: bool, guesses: bool, retries: bool) -> tuple[Scenario, ...]:
    """An input that cannot move a run takes its central value, so that the run is played only once."""
    return tuple(
        Scenario(
            sizes=each.sizes,
            stubs=each.stubs if stubs else "value",
            searches=each.searches if guesses else "value",
            extra_tools=each.extra_tools if guesses else "value",
            retries_go=each.retries_go and retries,
        )
        for each in scenarios
    )


def ranged(values: Floats, noise: Iterable[ranges.Spread], basis: Basis, floor: float = 0) -> Figure:
    """From a statistic's value in each of SCENARIOS: a figure whose range covers `noise` and each uncertain input.

    Independent errors add in quadrature. But a provider either bills stubs whole or does not, and retries either go
    or stay, so the range reaches in full to each end of those two.
    """
    statistic = dict(zip(SCENARIOS, values.tolist(), strict=True)).__getitem__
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
