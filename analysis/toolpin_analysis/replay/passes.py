"""Working back from a request's usage to its first pass, where a server-side search made several.

Anthropic sums usage over the passes. OpenAI reports the final context once.
"""

from dataclasses import dataclass

import numpy as np

from toolpin_analysis.estimate.prices import READ, UNCACHED, WRITE
from toolpin_analysis.estimate.sizes import Sizes
from toolpin_analysis.evidence import Evidence, Floats
from toolpin_analysis.replay.caching import UNCACHED_TAIL

_SHORTEST_READ = 256  # half the lowest cache minimum: less than this is an error of the estimate, not a read


@dataclass(frozen=True)
class Passes:
    """By request."""

    later: Floats  # how many billed passes follow the first
    context: Floats  # tokens in the first
    context_error: Floats
    first: Floats  # `context`, split into UNCACHED, READ and WRITE


def split_passes(evidence: Evidence, sizes: Sizes, billed: Floats) -> Passes:
    searches, prompt = evidence.searches, billed.sum(axis=0)
    trips = searches.server_side & searches.round_trip & evidence.profile.api.search_rereads
    later = np.bincount(searches.request, trips, len(prompt)).astype(np.float64)
    # What a search finds is in every pass that follows it.
    made = np.cumsum(trips)
    earlier = made - (made - trips)[np.searchsorted(searches.request, searches.request)] - 1
    times_billed = np.maximum(later[searches.request] - np.maximum(earlier, 0), 1)

    def results(tokens: Floats, text: float, times: Floats | float) -> Floats:
        found = evidence.found
        each = np.bincount(found.search, tokens[found.tool] * found.new, len(searches.request)) + text
        by_request = np.bincount(searches.request, each * searches.server_side * times, len(prompt))
        within_prompt: Floats = np.minimum(by_request, prompt * 0.9)
        return within_prompt

    summed = results(sizes.tokens, sizes.search_text, times_billed)
    logged = (evidence.requests.first_pass > 0) & (later > 0)
    context = np.where(logged, np.minimum(evidence.requests.first_pass, prompt), (prompt - summed) / (1 + later))
    error = results(sizes.tokens - sizes.low, sizes.search_text / 2, times_billed) / (1 + later) * ~logged
    read_again = (prompt - (1 + later) * context) * (
        1 - results(sizes.tokens, sizes.search_text, 1) / np.maximum(summed, 1)
    )
    return Passes(later, context, error, _first_split(billed, later, context, read_again))


def reread(first: Floats) -> Floats:
    """The split of a prompt that is sent again at once: what was read or written is now read."""
    return np.array([first[UNCACHED], first[READ] + first[WRITE], np.zeros_like(first[WRITE])])


def _first_split(billed: Floats, later: Floats, context: Floats, results_read_again: Floats) -> Floats:
    """Later passes read what the first one read or wrote, so the reads that are left over were the first one's."""
    uncached, read, write = billed
    searched, all_cached = later > 0, uncached <= UNCACHED_TAIL * (1 + later)
    cached = np.where(write > 0, context - uncached / (1 + later), read / (1 + later)).clip(0, context)
    left_over = read - later * cached - results_read_again * all_cached
    cold = searched & np.where(all_cached, (write > 0) & (left_over < _SHORTEST_READ), write * later >= 0.9 * read)
    most = np.select([cold, searched], [write, read / np.maximum(later, 1)], np.inf)
    cached = np.where(searched, np.minimum(cached, most), np.minimum(read + write, context))
    least = np.minimum(read, cached / 2) * (searched & ~all_cached)
    first_read = np.where(cold, 0, np.clip(left_over, least, cached))
    return np.array([context - cached, first_read, cached - first_read])
