"""Times that lie far from the rest."""

import numpy as np

from toolpin_analysis.stats.arrays import Flags, Floats

_STRAY_SHARE = 0.05  # of times, at each end
_FEWEST_TO_TELL = 10


def near_the_rest(times: Floats, sample: Floats, spans: float, at_least: float) -> Flags:
    """Times within `spans` lengths of the stretch that holds nine tenths of `sample`, or within `at_least` seconds."""
    if len(sample) < _FEWEST_TO_TELL:
        return np.ones(len(times), np.bool_)
    strays = max(1, int(len(sample) * _STRAY_SHARE))
    first, last = np.sort(sample)[[strays, -1 - strays]]
    margin = max(spans * (last - first), at_least)
    near: Flags = (times >= first - margin) & (times <= last + margin)
    return near
