"""Numbering the passes that an agent's requests were billed for, and placing each call and search in one."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.stats.arrays import sums
from toolpin_collector.records import MAX_PASSES


@dataclass(frozen=True)
class PassTable:
    """By pass, in the order they ran. An advisor's and a compaction's are not among them."""

    request: Ints
    reported: Ints  # into Evidence.passes; -1 where only the request's sum is known
    ran_call: Flags  # it ended in a call that the provider ran
    only_searched: Flags  # it ended in a server-side search and nothing else
    of_call: Ints  # by call
    of_search: Ints  # by search
    count: Ints  # by request
    prompt: Floats  # by request: the mean over its passes

    @property
    def first(self) -> Ints:
        """By request."""
        return np.cumsum(self.count) - self.count


def number_passes(evidence: Evidence) -> PassTable:
    calls, searches, reports = evidence.calls, evidence.searches, evidence.passes
    stated = np.minimum(evidence.requests.pass_count, MAX_PASSES)
    request, first = np.repeat(np.arange(len(stated)), stated), np.cumsum(stated) - stated

    def place(at: Ints, index: Ints, otherwise: Ints | int) -> Ints:
        placed: Ints = first[at] + np.clip(np.where(index >= 0, index, otherwise), 0, stated[at] - 1)
        return placed

    ends_pass = searches.server_side & searches.round_trip
    made = np.cumsum(ends_pass)
    earlier = made - (made - ends_pass)[np.searchsorted(searches.request, searches.request)] - 1
    of_search = place(searches.request, searches.pass_index, np.where(searches.server_side, earlier, MAX_PASSES))
    of_call = place(calls.request, calls.pass_index, MAX_PASSES)
    followed = np.diff(request, append=-1) == 0
    searched = followed & (np.bincount(of_search, ends_pass, len(request)) > 0)
    only_searched = searched & (np.bincount(of_call, calls.server_side, len(request)) == 0)

    message = reports.kind == "message"
    reported = np.full(len(request), -1)
    reported[np.isin(request, reports.request[message])] = np.flatnonzero(message)
    billed = (
        ~only_searched | (reported >= 0) | evidence.by_profile(lambda each: each.search_api.search_rereads)[request]
    )
    number, count = np.cumsum(billed) - billed, np.bincount(request[billed])
    others = sum(apart(evidence, kind) for kind in ("uncached", "cache_read", "cache_write"))
    return PassTable(
        request=request[billed],
        reported=reported[billed],
        ran_call=(followed & ~only_searched)[billed],
        only_searched=only_searched[billed],
        of_call=number[of_call],
        of_search=number[of_search],
        count=count,
        prompt=np.maximum(evidence.requests.prompt - others, 0) / count,
    )


def apart(evidence: Evidence, kind: str) -> Floats:
    """By request: its tokens of one kind that went to an advisor's or a compaction's pass."""
    reports = evidence.passes
    tokens = np.nan_to_num(getattr(reports, kind)) * (reports.kind != "message")
    return sums(reports.request, tokens, len(evidence.requests.session))
