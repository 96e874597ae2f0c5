"""What the prompt cache did for each request, and so how a token added to it or taken from it would be billed."""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.prices import READ, UNCACHED, WRITE
from toolpin_analysis.estimate.sizes import Sizes
from toolpin_analysis.evidence import Evidence, Flags, Floats, Ints

_SHORT_LIFETIME, _LONG_LIFETIME = 300, 3600
_CACHE_STEP = 128  # an automatic cache holds whole blocks of this size
UNCACHED_TAIL = 20  # the few tokens that follow a marker on the last message


@dataclass(frozen=True)
class CacheUse:
    """The fields of the same names in `Observed`."""

    first: Floats
    minimum: Floats
    prefix_billed_as: Ints
    history_billed_as: Ints
    new_input_billed_as: Ints


def model_cache(evidence: Evidence, sizes: Sizes, first: Floats, served: Flags) -> CacheUse:
    """`first` is the observed split of each request's first pass."""
    requests = evidence.requests
    context, cached, opens = first.sum(axis=0), first[READ] + first[WRITE], requests.opens_session
    before = np.where(opens, 0, np.roll(context, 1))
    readable = _readable(evidence, context, before)
    listed = evidence.by_profile(lambda profile: float(profile.model.cache_minimum))
    caches_history, caches_prefix = _what_is_cached(evidence, first, context - before, listed)

    loaded = np.array([*(sizes.low[setup.tools] @ (1 - setup.deferred) for setup in evidence.setups), 0.0])
    shortest = np.where(caches_history, context, loaded[requests.setup])
    too_short = caches_prefix & (cached == 0) & served & (shortest < listed)
    as_if = _as_if_cached(context, readable, np.where(caches_history, np.inf, np.minimum(_shared(context), listed - 1)))
    # What the provider did cache was long enough, whatever the table says.
    minimum = np.minimum(listed, np.where(first[READ] > 0, first[READ], np.where(cached > 0, cached, np.inf)))
    # A request wrote what it would have read, had the prompt that came before it been long enough.
    would_read = np.minimum(np.minimum(readable, minimum - 1), first[WRITE]) * (
        (readable < listed) & (first[READ] == 0)
    )
    first = np.where(too_short, as_if, first + np.outer([0, 1, -1], would_read))

    in_use = (cached > 0) | too_short | (caches_history & evidence.profile.caches_unasked)
    new_input = np.where(caches_history & in_use, WRITE, UNCACHED)
    slack = np.maximum((before - context[opens][requests.session]) / 2, _CACHE_STEP)
    reads_history = (first[READ] >= np.maximum(before - slack, 1)) & (
        (np.roll(new_input, 1) == WRITE) | (slack > _CACHE_STEP)
    )
    return CacheUse(
        first=first,
        minimum=minimum,
        prefix_billed_as=np.where(first[READ] > 0, READ, np.where(in_use, WRITE, UNCACHED)),
        history_billed_as=np.where(reads_history, READ, new_input),
        new_input_billed_as=new_input,
    )


def session_warm(evidence: Evidence) -> Flags:
    """By request: it follows the one before it in its session within the cache's lifetime."""
    requests = evidence.requests
    return ~requests.opens_session & (np.diff(requests.time, prepend=0) < _lifetime(evidence))


def _lifetime(evidence: Evidence) -> int:
    mostly_long = 2 * np.nansum(evidence.requests.cache_write_long) > np.nansum(evidence.requests.cache_write)
    return _LONG_LIFETIME if mostly_long else _SHORT_LIFETIME


def _what_is_cached(evidence: Evidence, first: Floats, growth: Floats, minimum: Floats) -> tuple[Flags, Flags]:
    """Whether each request asks for its conversation to be cached, and whether for at least its prefix."""
    if evidence.profile.caches_unasked:
        works = first[READ].any() or (first.sum(axis=0) < minimum).mean() > 0.9
        return np.full(len(growth), works), np.full(len(growth), works)
    scope = evidence.requests.cache_scope
    cached = first[READ] + first[WRITE] > 0
    tail_limit = np.where(evidence.requests.opens_session, UNCACHED_TAIL, np.maximum(growth / 2, UNCACHED_TAIL))
    history = (scope == "conversation") | (cached & (first[UNCACHED] <= tail_limit) & (scope != "prefix"))
    return history, history | cached | (scope == "prefix")


def _shared(context: Floats) -> float:
    """Sessions are taken to share as much as the agent's shortest prompt."""
    return float(context[context > 0].min(initial=np.inf))


def _readable(evidence: Evidence, context: Floats, before: Floats) -> Floats:
    """How much of each prompt was sent recently enough to be in a cache that had no minimum."""
    requests = evidence.requests
    by_time = np.argsort(requests.time, kind="stable")
    idle = np.empty(len(context))
    idle[by_time] = np.diff(requests.time[by_time], prepend=-np.inf)
    return np.select([session_warm(evidence), idle < _lifetime(evidence)], [before, _shared(context)], 0.0)


def _as_if_cached(context: Floats, readable: Floats, longest: Floats) -> Floats:
    cached = np.minimum(context, longest)
    read = np.minimum(cached, readable)
    return np.array([context - cached, read, cached - read])
