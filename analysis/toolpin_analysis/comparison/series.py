"""What only a live experiment reports: its figures over time, and what a small arm loses to a cold cache."""

import numpy as np

from toolpin_analysis.comparison.judging import Judgement
from toolpin_analysis.comparison.measures import contrast_of, differences
from toolpin_analysis.comparison.observed import Observations
from toolpin_analysis.model.comparison import ColdCache, Point, Series
from toolpin_analysis.model.evidence import Evidence, Floats
from toolpin_analysis.model.times import moment_of
from toolpin_analysis.stats.contrast import Layout, contrast


def series_of(observed: Observations, layout: Layout, judgement: Judgement, began: Floats) -> list[Series]:
    times, decision = np.zeros(layout.looks + 1), judgement.decision
    np.maximum.at(times, layout.first_look, began)
    figures = {
        "score": differences(decision.score, "estimated"),
        "cost_usd": differences(contrast_of(layout, observed.quantities["cost_usd"]), "measured"),
        "success": differences(decision.success, "measured"),
    }
    sessions = decision.sessions.sum(axis=0)
    return [
        Series(
            code, [Point(moment_of(t), int(n), f) for t, n, f in zip(times, sessions, each, strict=False) if t and f]
        )
        for code, each in figures.items()
        if judgement.measure(code)
    ]


def cold_cache_of(evidence: Evidence, layout: Layout, dollars: Floats, priced: bool) -> ColdCache | None:
    """None unless some session lost the cache to the other arm."""
    if not dollars.any():
        return None
    read = evidence.requests.cache_read[evidence.requests.opens_session]
    control, treatment = contrast(layout, np.where(np.isnan(read), np.nan, read == 0), of_shares=True).means[:, -1]
    if np.isnan(control + treatment):
        return None
    cost = differences(contrast(layout, dollars), "estimated")[-1] if priced else None
    return ColdCache(control=round(float(control), 6), treatment=round(float(treatment), 6), cost_usd=cost)
