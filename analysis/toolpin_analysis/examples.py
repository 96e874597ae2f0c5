"""A few sessions that show something, by the ids that pages and tables give them."""

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Ints
from toolpin_collector.rows import shown_id

_MOST_EXAMPLES = 3


def examples_of(evidence: Evidence, sessions: Ints) -> list[str]:
    """The latest come first, because pruning takes the oldest. `sessions` may repeat."""
    latest = np.bincount(sessions).nonzero()[0][::-1][:_MOST_EXAMPLES]
    return [shown_id(key) for key in evidence.sessions.key[latest].tolist()]
