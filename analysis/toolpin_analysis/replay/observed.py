"""How each pass was billed."""

from dataclasses import dataclass, fields, replace

import numpy as np

from toolpin_analysis.counts.tokens import TOKEN_KINDS, session_totals
from toolpin_analysis.estimate import Estimates
from toolpin_analysis.estimate.passes import apart
from toolpin_analysis.estimate.prices import Prices
from toolpin_analysis.estimate.sizes import Sizes
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.replay.caching import model_cache
from toolpin_analysis.replay.splitting import split_usage
from toolpin_analysis.stats.arrays import sums


@dataclass(frozen=True)
class Observed:
    """By pass. `*_billed_as` holds one of UNCACHED, READ and WRITE, and `split` has a row for each.

    A pass too short to be cached is entered as if it had been, and priced as uncached for as long as it stays
    under `minimum`. That lets a plan move a pass across the minimum in either direction.
    """

    session: Ints
    opens: Flags
    tariff: Ints
    setup: Ints
    served: Flags  # not an error
    counted: Flags  # its prompt tokens are known, if only from the session's total
    priced: Flags
    works: Flags  # served, and not a request with no tools beside the session's work
    takes_context: Flags  # it counts towards definition tokens: all that work, but for server-side searches
    search_rereads: Flags
    search_rewrites: Flags  # a search changes the tool list, and so loses the cache
    output: Floats
    long_share: Floats  # of cache writes
    length: Floats  # of its prompt; NaN unless the request itself reported it
    length_error: Floats  # above 0 where it was worked back from a sum
    apart_usd: Floats  # its request's fees, and advisor and compaction passes, which no plan changes
    split: Floats
    warm: Flags  # it follows the one before it in its session within the cache's lifetime
    minimum: Floats
    prefix_billed_as: Ints  # tool definitions
    history_billed_as: Ints  # what earlier passes of the session already sent
    new_input_billed_as: Ints  # what this pass sends for the first time

    def take(self, rows: Flags) -> "Observed":
        if rows.all():
            return self
        return replace(self, **{field.name: getattr(self, field.name)[..., rows] for field in fields(self)})


def observe(evidence: Evidence, estimates: Estimates) -> Observed:
    requests, passes, prices = evidence.requests, estimates.passes, estimates.prices
    at, served = passes.request, requests.served
    uncached, read, write, output = (with_totals(evidence, kind, served) for kind in TOKEN_KINDS)
    prompt = np.nan_to_num([_or_definitions(evidence, estimates.sizes, uncached, served), read, write])
    usage = split_usage(evidence, estimates, prompt, np.nan_to_num(output))
    long, written = (np.nan_to_num(_own(evidence, kind)) for kind in ("cache_write_long", "cache_write"))
    long_share = np.where(written > 0, long / np.maximum(written, 1), long.sum() / max(written.sum(), 1))
    model = np.where(passes.reported < 0, requests.model[at], np.append(evidence.passes.model, -1)[passes.reported])
    tariff = prices.tariff(model, at)
    is_first = np.diff(at, prepend=-1) != 0
    unpriced_pass = np.bincount(evidence.passes.request, ~prices.known[evidence.passes.model], len(served)) > 0
    works = (served & ~evidence.beside_the_work)[at]
    return Observed(
        session=requests.session[at],
        opens=requests.opens_session[at] & is_first,
        tariff=tariff,
        setup=np.where(served, requests.setup, -1)[at],
        served=served[at],
        counted=(~np.isnan(uncached) | ~served)[at],
        priced=prices.known[tariff] & ~unpriced_pass[at] | ~served[at],
        works=works,
        takes_context=works & ~passes.only_searched,
        search_rereads=evidence.by_profile(lambda profile: profile.search_api.search_rereads)[at],
        search_rewrites=np.array([*(setup.emulated for setup in evidence.setups), False])[requests.setup[at]],
        output=usage.output,
        long_share=np.minimum(long_share, 1)[at],
        length=np.where(np.isnan(requests.uncached[at]), np.nan, usage.prompt.sum(axis=0)),
        length_error=usage.error,
        apart_usd=((_cost_apart(evidence, prices) + prices.fees) * served)[at] * is_first,
        **model_cache(evidence, estimates.sizes, at, usage.prompt)._asdict(),
    )


def _cost_apart(evidence: Evidence, prices: Prices) -> Floats:
    """By request. Each such pass is billed at its own model's price."""
    passes = evidence.passes
    uncached, read, write, long, output = np.nan_to_num(
        [passes.uncached, passes.cache_read, passes.cache_write, passes.cache_write_long, passes.output]
    )
    rates = prices.rates(prices.tariff(passes.model, passes.request), uncached + read + write)
    usd = (rates * [uncached, read, np.maximum(write - long, 0), long, output]).sum(axis=0) * (passes.kind != "message")
    return sums(passes.request, usd, len(evidence.requests.session))


def _own(evidence: Evidence, kind: str) -> Floats:
    own: Floats = np.maximum(getattr(evidence.requests, kind) - apart(evidence, kind), 0)
    return own


def _or_definitions(evidence: Evidence, sizes: Sizes, uncached: Floats, served: Flags) -> Floats:
    """With no counts, a prompt is taken as its definitions. From zero, re-reading a shorter one would earn money."""
    requests = evidence.requests
    uncounted = served & (np.bincount(requests.session, ~np.isnan(uncached)) == 0)[requests.session]
    if not uncounted.any():
        return uncached
    loaded = [sizes.tokens[setup.tools] @ (1 - setup.deferred) for setup in evidence.setups]
    return np.where(uncounted, np.array([*loaded, 0])[requests.setup] + _result_text(evidence, sizes), uncached)


def _result_text(evidence: Evidence, sizes: Sizes) -> Floats:
    """By request: the tokens that a bridge's searches had returned earlier in its session."""
    requests, found = evidence.requests, evidence.found
    text = sizes.text_at(sizes.tokens)[found.tool] * evidence.bridge_searches[found.search]
    returned = np.bincount(evidence.searches.request[found.search], text, len(requests.session))
    earlier: Floats = np.cumsum(returned, dtype=np.float64) - returned
    return earlier - earlier[requests.opens_session][requests.session]


def with_totals(evidence: Evidence, kind: str, served: Flags) -> Floats:
    """Requests that lack a count share what their session's total leaves over; the total wins where they differ."""
    counts = _own(evidence, kind)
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
