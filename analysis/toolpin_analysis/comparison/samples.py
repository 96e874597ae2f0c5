"""What a decision is made from."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from toolpin_analysis.stats.arrays import Flags, Floats


@dataclass(frozen=True)
class Samples:
    """By session. NaN is unknown."""

    score: Floats  # NaN too for a session that did nothing, which is never a saving
    outcome: Floats
    calls: Floats
    empty: Flags
    errors: Flags
    failed_calls: Flags
    tools: dict[str, Flags] = field(default_factory=dict)  # whether it called each of the tools that are watched
    priced: Flags | None = None  # false where the score rests on a stand-in price
    score_bias_margin: Floats | None = None  # how far off the score may be, because searches were not timed
    cold_cache: Floats | None = None  # dollars lost to a cache that the other arm's traffic would have kept warm

    @property
    def success(self) -> Floats:
        return np.where(self.empty, 0, self.outcome)

    def of(self, chosen: Flags) -> "Samples":
        columns = {name: each[chosen] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return Samples(**columns, tools={name: used[chosen] for name, used in self.tools.items()})


class Rules(NamedTuple):
    min_sessions: int
    max_success_drop: float  # as a share
    outcomes_may_grow: bool = False  # the arms ran in turn, and a team may begin to report outcomes at any time
    comparisons: int = 1  # how many share the chance of a false call


class Split(NamedTuple):
    """How the sessions were divided, against how they were meant to be."""

    assigned: Floats  # by arm and look, whether or not they have ended
    share: float  # meant for the treatment
