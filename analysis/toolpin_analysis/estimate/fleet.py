"""What agents that search show about searching, for the agents that never have."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class SearchRecord:
    """One agent's searches, summed up."""

    model: str | None
    server_side: bool
    seconds: float | None  # the mean, if measured or estimated from the agent's own traffic
    per_step: float | None  # searches, fruitless ones too, for each step that first used a deferred tool
    extra_tools: float | None  # loaded by a search and never called


Fleet = tuple[SearchRecord, ...]


def peers(fleet: Iterable[SearchRecord], model: str | None, server_side: bool) -> list[SearchRecord]:
    return [each for each in fleet if model and each.model == model and each.server_side == server_side]
