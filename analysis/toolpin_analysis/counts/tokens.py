"""The tokens that were billed."""

import numpy as np

from toolpin_analysis.link import columns
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.model.usage import Tokens

TOKEN_KINDS = ("uncached", "cache_read", "cache_write", "output")


def session_totals(evidence: Evidence, kind: str, sessions: Flags | None = None) -> tuple[Ints, Floats]:
    """The log's true totals of one kind of token: each request's group or -1, and each group's total."""
    requests, totals = evidence.requests, evidence.totals
    known = np.flatnonzero(~np.isnan(getattr(totals, kind)) & (sessions is None or sessions[totals.session]))
    if not len(known):
        return np.full(len(requests.session), -1), np.zeros(0)
    keys, group = np.unique((totals.session << 32 | totals.model + 1)[known], return_inverse=True)
    of_request = columns.lookup(keys, requests.session << 32 | requests.model + 1)
    of_request = np.where(of_request >= 0, of_request, columns.lookup(keys, requests.session << 32))
    until = np.full(len(keys) + 1, -np.inf)
    np.maximum.at(until, group, np.nan_to_num(totals.until[known], nan=np.inf))
    resumed = requests.dated & (requests.time > until[of_request])
    of_request = np.where(resumed, -1, of_request)
    return of_request, np.bincount(group, getattr(totals, kind)[known]).astype(np.float64)


def count_tokens(evidence: Evidence, sessions: Flags | None = None) -> Tokens:
    chosen = sessions is None or sessions[evidence.requests.session]

    def total(kind: str) -> int | None:
        group, totals = session_totals(evidence, kind, sessions)
        counts = np.concatenate([getattr(evidence.requests, kind)[(group < 0) & chosen], totals])
        return None if np.isnan(counts).all() else int(np.nansum(counts))

    return Tokens(*map(total, TOKEN_KINDS))
