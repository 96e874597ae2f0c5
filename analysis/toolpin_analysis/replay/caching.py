"""What the prompt cache did for each pass, and so how a token added to it or taken from it would be billed."""

from typing import NamedTuple

import numpy as np

from toolpin_analysis.estimate.prices import READ, UNCACHED, WRITE
from toolpin_analysis.estimate.sizes import Sizes
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints

_CACHE_STEP = 128  # an automatic cache holds whole blocks of this size
_NEARLY_ALL = 0.9
UNCACHED_TAIL = 20  # the few tokens that follow a marker on the last message


class CacheUse(NamedTuple):
    """The fields of the same names in `Observed`."""

    split: Floats
    warm: Flags
    minimum: Floats
    prefix_billed_as: Ints
    history_billed_as: Ints
    new_input_billed_as: Ints


def cache_lifetime(evidence: Evidence) -> Ints:
    """By request, in seconds: its model's long one if most of the agent's writes asked for that."""
    mostly_long = bool(2 * np.nansum(evidence.requests.cache_write_long) > np.nansum(evidence.requests.cache_write))
    return evidence.by_profile(lambda profile: profile.model.cache_seconds[mostly_long])


def model_cache(evidence: Evidence, sizes: Sizes, request: Ints, split: Floats) -> CacheUse:
    """`request` and the observed `split` are by pass."""
    requests = evidence.requests
    session, time, lifetime = requests.session[request], requests.time[request], cache_lifetime(evidence)[request]
    length, cached, opens = split.sum(axis=0), split[READ] + split[WRITE], np.diff(session, prepend=-1) != 0
    # A request with no tools leaves nothing in the cache that the work could read.
    works_on = ~evidence.beside_the_work[request]
    starts = np.flatnonzero(works_on)[np.diff(session[works_on], prepend=-1) != 0]
    opens[starts] = True
    before = np.where(opens, 0, np.roll(length, 1))
    warm = ~opens & (np.diff(time, prepend=0) < lifetime)
    shared = float(length[works_on & (length > 0)].min(initial=np.inf))  # sessions are taken to share the shortest
    # How much of each prompt was sent recently enough to be in a cache that had no minimum.
    readable = np.select([warm, _idle(time, works_on) < lifetime], [before, shared], 0.0)
    listed = evidence.by_profile(lambda profile: float(profile.model.cache_minimum))[request]

    unasked, scope = evidence.by_profile(lambda profile: profile.caches_unasked)[request], requests.cache_scope[request]
    works = bool(split[READ].any() or (length < listed).mean() > _NEARLY_ALL)
    tail = np.where(opens, UNCACHED_TAIL, np.maximum((length - before) / 2, UNCACHED_TAIL))
    only_prefix = scope == "prefix"
    asks_history = (scope == "conversation") | ((cached > 0) & (split[UNCACHED] <= tail) & ~only_prefix)
    caches_history = np.where(unasked, works, asks_history)
    caches_prefix = np.where(unasked, works, asks_history | (cached > 0) | only_prefix)

    loaded = np.array([*(sizes.low[setup.tools] @ (1 - setup.deferred) for setup in evidence.setups), 0.0])
    shortest = np.where(caches_history, length, loaded[requests.setup[request]])
    too_short = caches_prefix & (cached == 0) & requests.served[request] & (shortest < listed)
    as_if = _as_if_cached(length, readable, np.where(caches_history, np.inf, np.minimum(shared, listed - 1)))
    # What the provider did cache was long enough, whatever the table says.
    minimum = np.minimum(listed, np.where(split[READ] > 0, split[READ], np.where(cached > 0, cached, np.inf)))
    # A pass wrote what it would have read, had the prompt that came before it been long enough.
    would_read = np.clip(np.minimum(readable, minimum - 1), 0, split[WRITE]) * (readable < listed) * (split[READ] == 0)
    split = np.where(too_short, as_if, split + np.outer([0, 1, -1], would_read))

    in_use = (cached > 0) | too_short | (caches_history & unasked)
    new_input = np.where(caches_history & in_use, WRITE, UNCACHED)
    slack = np.maximum((before - length[starts][session]) / 2, _CACHE_STEP)
    was_cached = (np.roll(new_input, 1) == WRITE) | (slack > _CACHE_STEP)
    history = np.where((split[READ] >= np.maximum(before - slack, 1)) & was_cached, READ, new_input)
    prefix = np.where(split[READ] > 0, READ, np.where(in_use, WRITE, UNCACHED))
    return CacheUse(split, warm, minimum, prefix, history, new_input)


def _idle(time: Floats, among: Flags) -> Floats:
    """The seconds since the last such pass, in any session."""
    by_time, idle = np.flatnonzero(among)[np.argsort(time[among], kind="stable")], np.full(len(time), np.inf)
    idle[by_time] = np.diff(time[by_time], prepend=-np.inf)
    return idle


def _as_if_cached(length: Floats, readable: Floats, longest: Floats) -> Floats:
    cached = np.minimum(length, longest)
    read = np.minimum(cached, readable)
    return np.array([length - cached, read, cached - read])
