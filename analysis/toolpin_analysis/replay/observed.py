"""How each request was billed, pass by pass."""

from dataclasses import dataclass, fields, replace

import numpy as np

from toolpin_analysis.counts.usage import TOKEN_KINDS, session_totals
from toolpin_analysis.estimate.sizes import Sizes
from toolpin_analysis.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.replay.caching import model_cache
from toolpin_analysis.replay.passes import reread, split_passes


@dataclass(frozen=True)
class Observed:
    """By request. Token splits have one row for each of UNCACHED, READ and WRITE; `*_billed_as` holds one of those.

    A request too short to be cached is entered as if it had been, and priced as uncached for as long as it stays
    under `minimum`. That lets a plan move a request across the minimum in either direction.
    """

    session: Ints
    opens: Flags
    model: Ints
    setup: Ints
    served: Flags  # not an error
    counted: Flags  # its prompt tokens are known, if only from the session's total
    billed: Floats  # the split over all passes
    first: Floats  # the split of the first pass
    output: Floats
    long_share: Floats  # of cache writes
    context: Floats  # tokens in the first pass; NaN unless the request itself reported them
    context_error: Floats  # above 0 where it was worked back from a sum
    server_passes: Floats  # after the first
    minimum: Floats
    prefix_billed_as: Ints  # tool definitions
    history_billed_as: Ints  # what earlier requests of the session already sent
    new_input_billed_as: Ints  # what this request sends for the first time

    def take(self, rows: Flags) -> "Observed":
        return replace(self, **{field.name: getattr(self, field.name)[..., rows] for field in fields(self)})


def observe(evidence: Evidence, sizes: Sizes) -> Observed:
    requests = evidence.requests
    served = ~requests.error.astype(np.bool_)
    uncached, read, write, output = (_with_totals(evidence, kind, served) for kind in TOKEN_KINDS)
    billed = np.nan_to_num([_or_definitions(evidence, sizes, uncached, served), read, write])
    passes = split_passes(evidence, sizes, billed)
    cache = model_cache(evidence, sizes, passes.first, served)
    billed += (cache.first - passes.first) + passes.later * (reread(cache.first) - reread(passes.first))
    long_share = np.nan_to_num(requests.cache_write_long) / np.maximum(np.nan_to_num(requests.cache_write), 1)
    usual_long_share = np.nansum(requests.cache_write_long) / max(np.nansum(requests.cache_write), 1)
    return Observed(
        session=requests.session,
        opens=requests.opens_session,
        model=requests.model,
        setup=np.where(served, requests.setup, -1),
        served=served,
        counted=~np.isnan(uncached) | ~served,
        billed=billed,
        first=cache.first,
        output=np.nan_to_num(output),
        long_share=np.minimum(np.where(requests.cache_write > 0, long_share, usual_long_share), 1),
        context=np.where(np.isnan(requests.uncached), np.nan, passes.context),
        context_error=passes.context_error,
        server_passes=passes.later,
        minimum=cache.minimum,
        prefix_billed_as=cache.prefix_billed_as,
        history_billed_as=cache.history_billed_as,
        new_input_billed_as=cache.new_input_billed_as,
    )


def _or_definitions(evidence: Evidence, sizes: Sizes, uncached: Floats, served: Flags) -> Floats:
    """With no counts, a prompt is taken as its definitions. From zero, re-reading a shorter one would earn money."""
    requests = evidence.requests
    uncounted = served & (np.bincount(requests.session, ~np.isnan(uncached)) == 0)[requests.session]
    if not uncounted.any():
        return uncached
    loaded = [sizes.tokens[setup.tools] @ (1 - setup.deferred) for setup in evidence.setups]
    return np.where(uncounted, np.array([*loaded, 0])[requests.setup], uncached)


def _with_totals(evidence: Evidence, kind: str, served: Flags) -> Floats:
    """Requests that lack a count share what their session's total leaves over; the total wins where they differ."""
    counts: Floats = getattr(evidence.requests, kind)
    group, totals = session_totals(evidence, kind)
    rows = np.flatnonzero((group >= 0) & served)
    if not len(rows):
        return counts
    group, own = group[rows], counts[rows]
    missing = np.isnan(own)
    known = np.bincount(group, np.nan_to_num(own), len(totals))
    share = np.maximum(totals - known, 0) / np.maximum(np.bincount(group, missing, len(totals)), 1)
    own = np.where(missing, share[group], own)
    counts = counts.copy()
    counts[rows] = own * (totals / np.maximum(np.bincount(group, own, len(totals)), 1e-9))[group]
    return counts
