"""Plain counts and timings of an agent's last day beside the week before it, for metrics and alerts."""

import numpy as np

from toolpin_analysis.model.activity import Activity, Period, SearchOutcomes
from toolpin_analysis.model.evidence import Evidence, Flags, Floats

RECENT_SECONDS = 86_400
BASELINE_SECONDS = 7 * 86_400
OPEN_SESSION_SECONDS = 600  # a session heard from this lately may yet call what its searches found
CLOCK_SKEW_SECONDS = 600


def measure_activity(evidence: Evidence, now: float, among: Flags | bool = True) -> Activity:
    """`among` is by request."""
    requests = evidence.requests
    age, dated = now - requests.time, own_times(evidence, now) & among
    still_open = (np.bincount(requests.session, dated & (age < OPEN_SESSION_SECONDS)) > 0)[requests.session]
    recent = dated & (age < RECENT_SECONDS)
    baseline = dated & ~recent & (age < RECENT_SECONDS + BASELINE_SECONDS)
    periods = [_measure_period(evidence, each, still_open) if each.any() else Period() for each in (recent, baseline)]
    return with_times(periods[0], periods[1], requests.time[dated])


def own_times(evidence: Evidence, now: float) -> Flags:
    return evidence.requests.dated & (evidence.requests.time <= now + CLOCK_SKEW_SECONDS)


def with_times(recent: Period, baseline: Period, times: Floats) -> Activity:
    times = np.sort(times)
    return Activity(
        recent=recent,
        baseline=baseline,
        last_request=float(times[-1]) if len(times) else None,
        longest_pause_seconds=float(np.diff(times).max()) if len(times) > 1 else None,
    )


def _measure_period(evidence: Evidence, chosen: Flags, still_open: Flags) -> Period:
    searches = evidence.searches
    within = chosen[searches.request]
    answered = within & searches.answered
    useful = int((answered & ~searches.fruitless).sum())
    empty = int((answered & searches.empty).sum())
    unused = int((answered & searches.fruitless & ~searches.empty & ~still_open[searches.request]).sum())
    seconds = searches.seconds[within & searches.round_trip & ~np.isnan(searches.seconds)]
    return Period(
        requests=int(chosen.sum()),
        cache_hit_ratio=_cache_hit_ratio(evidence, chosen),
        searches=SearchOutcomes(useful, unused, empty, int(within.sum()) - useful - unused - empty),
        timed_searches=len(seconds),
        search_median_seconds=float(np.median(seconds)) if len(seconds) else None,
    )


def _cache_hit_ratio(evidence: Evidence, chosen: Flags) -> float | None:
    """The share of prompt tokens read from the cache, over the requests that report both."""
    prompt, read = evidence.requests.prompt, evidence.requests.cache_read
    reported = chosen & ~np.isnan(prompt + read)
    total = prompt[reported].sum()
    return float(read[reported].sum() / total) if total else None
