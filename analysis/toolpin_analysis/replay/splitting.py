"""Sharing a request's usage among its passes: as the provider reported it, or else worked back from the sum."""

from typing import NamedTuple

import numpy as np

from toolpin_analysis.estimate import Estimates
from toolpin_analysis.estimate.passes import PassTable
from toolpin_analysis.estimate.prices import READ, UNCACHED, WRITE
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Floats, Ints
from toolpin_analysis.replay.caching import UNCACHED_TAIL
from toolpin_analysis.stats.arrays import sums
from toolpin_analysis.stats.ranges import Z90

_SHORTEST_READ = 256  # half the lowest cache minimum: less than this is an error of the estimate, not a read
_FEWEST_TO_COMPARE = 5  # first requests, on each side, for a median to mean something
_MOST_ADDED = 0.9  # of a sum: the first pass must have had something in it


class Split(NamedTuple):
    """By pass."""

    prompt: Floats  # one row for each of UNCACHED, READ and WRITE
    output: Floats
    error: Floats  # of a first pass's length, where it was worked back


def split_usage(evidence: Evidence, estimates: Estimates, prompt: Floats, output: Floats) -> Split:
    passes, reports = estimates.passes, evidence.passes
    at, first = passes.request, passes.first
    if len(at) == len(output):
        return Split(prompt, output, np.zeros(len(at)))
    length, error = _lengths(evidence, estimates, prompt.sum(axis=0))
    before = np.roll(length, 1)
    added = np.bincount(at, length - length[first][at])
    last_added = length[first + passes.count - 1] - length[first]
    opening = np.minimum(_first_split(prompt, passes.count - 1, length[first], added - last_added), prompt)
    # A later pass reads what the one before it had, as far as the reads go, and writes what is new.
    rest = prompt - opening
    read = _share(passes, rest[READ], before, skip_first=True)
    write = _share(passes, rest[WRITE], np.maximum(length - before, 0), skip_first=True)
    split = np.array([_share(passes, rest[UNCACHED], np.maximum(length - read - write, 0), True), read, write])
    split[:, first] = np.where(passes.count > 1, opening, prompt)

    query = np.minimum(estimates.search_rates.output_tokens, output / passes.count)[at] * passes.only_searched
    written = query + _share(passes, output - np.bincount(at, query), np.where(passes.only_searched, 0.0, 1.0))
    if (known := passes.reported >= 0).any():
        kinds = (reports.uncached, reports.cache_read, reports.cache_write, reports.output)
        for own, total, kind in zip((*split, written), (*prompt, output), kinds, strict=True):
            own[known] = _share(passes, total, np.nan_to_num(kind)[passes.reported])[known]
    return Split(split, written, error[at] * ~known)


def _share(passes: PassTable, total: Floats, weight: Floats, skip_first: bool = False) -> Floats:
    """Each request's `total`, over its passes by `weight`, or evenly where they have none."""
    takes = np.ones(len(weight))
    takes[passes.first] = not skip_first
    weight = np.where(np.bincount(passes.request, weight * takes)[passes.request] > 0, weight * takes, takes)
    shares: Floats = weight * (total / np.maximum(np.bincount(passes.request, weight), 1e-12))[passes.request]
    return shares


def _lengths(evidence: Evidence, estimates: Estimates, total: Floats) -> tuple[Floats, Floats]:
    """The prompt's length in each pass, and by request how far off the first may be."""
    passes, sizes, found, searches = estimates.passes, estimates.sizes, evidence.found, evidence.searches
    at = passes.request

    def carried(added: Floats) -> Floats:
        """What a pass adds is in each later one of its request."""
        earlier: Floats = np.cumsum(added) - added
        return earlier - earlier[passes.first][at]

    def results(tokens: Floats, text: float) -> Floats:
        each = np.bincount(found.search, tokens[found.tool] * found.new, len(searches.request)) + text
        return carried(sums(passes.of_search, each * searches.server_side, len(at)))

    of_searches, calls = results(sizes.tokens, sizes.search_text), carried(passes.ran_call.astype(np.float64))
    mean_calls = np.bincount(at, calls) / passes.count
    each, off = _call_tokens(evidence, (total - np.bincount(at, of_searches)) / passes.count, mean_calls)
    added = of_searches + each * calls
    logged = evidence.requests.first_pass > 0
    first = np.maximum(total - np.bincount(at, added), total * (1 - _MOST_ADDED)) / passes.count
    first = np.where(logged, np.minimum(evidence.requests.first_pass, total), first)
    error = np.bincount(at, results(sizes.tokens - sizes.low, sizes.search_text / 2)) / passes.count + off * mean_calls
    growth = _share(passes, np.maximum(total - first * passes.count, 0), added, skip_first=True)
    return first[at] + growth, np.minimum(error, first) * ~logged


def _call_tokens(evidence: Evidence, mean_length: Floats, mean_calls: Floats) -> tuple[float, float]:
    """What a provider-run call adds, and half its 90% range: sessions open alike, so more calls show as more length."""
    assumed, deviation = priors.CALL_TOKENS.value, priors.CALL_TOKENS_DEVIATION.value
    opens = evidence.requests.opens_session & (mean_length > 0)
    length, calls = mean_length[opens], mean_calls[opens]
    many = calls > calls.sum() / max(len(calls), 1)
    if min(many.sum(), (~many).sum()) < _FEWEST_TO_COMPARE:
        return assumed, Z90 * deviation
    more_calls = np.median(calls[many]) - np.median(calls[~many])
    slope = (np.median(length[many]) - np.median(length[~many])) / more_calls
    rest = length - slope * calls
    spread = 1.48 * np.median(np.abs(rest - np.median(rest)))  # a standard deviation, from the median one
    variance = np.pi / 2 * (spread / more_calls) ** 2 * (1 / many.sum() + 1 / (~many).sum())
    trust = deviation**2 / (deviation**2 + variance)
    return max(float(trust * slope + (1 - trust) * assumed), 0), Z90 * float(trust * variance) ** 0.5


def _first_split(billed: Floats, later: Ints, context: Floats, added_read_again: Floats) -> Floats:
    """Later passes read what the first one read or wrote, so the reads that are left over were the first one's."""
    uncached, read, write = billed
    searched, all_cached = later > 0, uncached <= UNCACHED_TAIL * (1 + later)
    cached = np.where(write > 0, context - uncached / (1 + later), read / (1 + later)).clip(0, context)
    left_over = read - later * cached - added_read_again * all_cached
    cold = searched & np.where(all_cached, (write > 0) & (left_over < _SHORTEST_READ), write * later >= 0.9 * read)
    most = np.select([cold, searched], [write, read / np.maximum(later, 1)], np.inf)
    cached = np.where(searched, np.minimum(cached, most), np.minimum(read + write, context))
    least = np.minimum(read, cached / 2) * (searched & ~all_cached)
    first_read = np.where(cold, 0, np.clip(left_over, least, cached))
    return np.array([context - cached, first_read, cached - first_read])
