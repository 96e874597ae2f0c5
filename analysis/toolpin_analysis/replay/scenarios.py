"""The replay's uncertain inputs, and the one way in which they become the range of a figure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from toolpin_analysis.model.figure import Basis, End, Figure
from toolpin_analysis.stats import ranges

_ENDS: tuple[End, ...] = ("low", "high")


@dataclass(frozen=True)
class Scenario:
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


def ranged(statistic: Statistic, noise: Iterable[ranges.Spread], basis: Basis, floor: float = 0) -> Figure:
    """The statistic, with a range that covers `noise` and each uncertain input.

    Independent errors add in quadrature. But a provider either bills stubs whole or does not, and retries either go
    or stay, so the range reaches in full to each end of those two.
    """

    statistic = cache(statistic)

    def spread(around: Scenario, *ends: Scenario) -> ranges.Spread:
        return ranges.spread_of(statistic(around), map(statistic, ends))

    spreads = [
        *noise,
        spread(CENTRAL, *(Scenario(searches=end) for end in _ENDS)),
        spread(CENTRAL, *(Scenario(extra_tools=end) for end in _ENDS)),
        spread(CENTRAL, *(Scenario(seconds=end) for end in _ENDS)),
    ]

    def with_stubs(stubs: Scenario) -> Figure:
        """A stub's size is a share of its tool's, so the error of the sizes is taken afresh."""
        sizes = spread(stubs, *(replace(stubs, sizes=end) for end in _ENDS))
        return ranges.figure(statistic(stubs), [*spreads, sizes], basis, floor, spread(CENTRAL, RETRIES_GO))

    central, *others = (with_stubs(Scenario(stubs=end)) for end in ("value", *_ENDS))
    low, high = min(each.low for each in (central, *others)), max(each.high for each in (central, *others))
    return Figure(central.value, low, high, basis)
