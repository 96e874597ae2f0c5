"""What agents that search show about searching, for the agents that never have."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean


@dataclass(frozen=True)
class SearchRecord:
    """One agent's searches, summed up."""

    model: str | None
    server_side: bool
    seconds: float | None  # the mean, if measured or estimated from the agent's own traffic
    per_step: float | None  # searches, fruitless ones too, for each step that first used a deferred tool
    extra_tools: float | None  # loaded by a search and never called


Fleet = tuple[SearchRecord, ...]


@dataclass(frozen=True)
class Spread:
    """A figure over several agents. Two digits are all that carries over, and seldom move with one more session."""

    mean: float
    least: float
    most: float
    weight: float  # against a default that counts as one more agent


@dataclass(frozen=True)
class Peers:
    seconds: Spread | None
    per_step: Spread | None
    extra_tools: Spread | None


def peers(fleet: Iterable[SearchRecord], model: str | None, server_side: bool) -> Peers:
    similar = [each for each in fleet if model and each.model == model and each.server_side == server_side]
    return Peers(
        _spread(each.seconds for each in similar),
        _spread(each.per_step for each in similar),
        _spread(each.extra_tools for each in similar),
    )


def _spread(values: Iterable[float | None]) -> Spread | None:
    if not (seen := [value for value in values if value is not None]):
        return None
    figures = (fmean(seen), min(seen), max(seen), len(seen) / (len(seen) + 1))
    return Spread(*(float(f"{figure:.2g}") for figure in figures))
