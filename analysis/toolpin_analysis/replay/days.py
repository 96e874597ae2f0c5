"""A cohort's sessions by day, as they ran."""

from datetime import UTC, datetime

import numpy as np

from toolpin_analysis.counts.activity import own_times
from toolpin_analysis.model.activity import Day
from toolpin_analysis.model.evidence import Evidence, Flags, Floats
from toolpin_analysis.model.times import DAY
from toolpin_analysis.replay.forecast import Forecast
from toolpin_analysis.stats.arrays import sums

MOST_DAYS = 90


def measure_days(evidence: Evidence, forecast: Forecast, now: float) -> list[Day]:
    """The latest days with traffic, the oldest first. A session belongs to the day on which it began."""
    requests, sessions = evidence.requests, evidence.sessions

    def by_session(values: Floats | Flags) -> Floats:
        return sums(requests.session, values, len(sessions))

    dated = by_session(own_times(evidence, now)) > 0
    days, day = np.unique(sessions.began[dated] // DAY, return_inverse=True)

    def ratios(parts: Floats, wholes: Floats | Flags) -> list[float | None]:
        known = ~np.isnan(parts + wholes) & (wholes > 0)
        above, below = (np.bincount(day, np.where(known, each, 0)[dated]) for each in (parts, wholes))
        return [float(f"{part / whole:.4g}") if whole else None for part, whole in zip(above, below, strict=True)]

    # A session whose every request was refused costs nothing, and would pass for a saving.
    replayed = forecast.replay.sessions & (by_session(requests.served) > 0)
    reported = ~np.isnan(requests.prompt + requests.cache_read)
    read, prompt = (by_session(np.where(reported, each, 0)) for each in (requests.cache_read, requests.prompt))
    columns = zip(
        (datetime.fromtimestamp(each * DAY, UTC).date() for each in days),
        np.bincount(day).tolist(),
        ratios(forecast.replay.run(None).cost, replayed & forecast.priced),
        ratios(forecast.waiting(), replayed),
        ratios(sessions.success, dated),
        ratios(read, prompt),
        strict=True,
    )
    return [Day(*each) for each in columns][-MOST_DAYS:]
