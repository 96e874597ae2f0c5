"""How each request was billed, and so how a token added to it or taken from it would be."""

from dataclasses import dataclass, fields, replace

import numpy as np

from toolpin_analysis.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.models import cache_minimum
from toolpin_analysis.prices import READ, UNCACHED, WRITE
from toolpin_analysis.sizes import Sizes
from toolpin_analysis.usage import TOKEN_KINDS, session_totals

_SHORTEST_LIFETIME = 300
_CACHE_STEP = 128  # an automatic cache holds whole blocks of this size
_UNCACHED_TAIL = 20  # the few tokens that follow a marker on the last message


@dataclass(frozen=True)
class Ledger:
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
    server_passes: Floats  # after the first
    minimum: Floats
    prefix_billed_as: Ints  # tool definitions
    history_billed_as: Ints  # what earlier requests of the session already sent
    news_billed_as: Ints  # what this request sends for the first time

    def take(self, rows: Flags) -> "Ledger":
        return replace(self, **{field.name: getattr(self, field.name)[..., rows] for field in fields(self)})


def make_ledger(evidence: Evidence, sizes: Sizes) -> Ledger:
    requests = evidence.requests
    served = ~requests.error.astype(np.bool_)
    uncached, read, write, output = (_with_totals(evidence, kind, served) for kind in TOKEN_KINDS)
    billed = np.nan_to_num([uncached, read, write])
    passes, context = _first_pass_size(evidence, sizes, billed.sum(axis=0))
    first = _first_pass_split(billed, passes, context)
    opens = requests.opens_session
    before = np.where(opens, 0, np.roll(context, 1))
    minimum = np.array([cache_minimum(model) for model in (*evidence.models, None)], dtype=np.float64)[requests.model]

    caches_history, caches_prefix = _what_is_cached(evidence, first, context - before, minimum)
    cached = first[READ] + first[WRITE]
    too_short = (
        caches_prefix & (cached == 0) & served & (_prefix_floor(evidence, sizes, context, caches_history) < minimum)
    )
    as_if = _as_if_cached(evidence, context, before, np.where(caches_history, np.inf, minimum - 1))
    first = np.where(too_short, as_if, first)
    billed = np.where(
        too_short,
        as_if + passes * reread(as_if) + [[1], [0], [0]] * (billed.sum(axis=0) - (1 + passes) * context),
        billed,
    )
    in_use = (cached > 0) | too_short | (caches_history & _caches_automatically(evidence))
    caches_history = caches_history & in_use

    history = before - context[np.flatnonzero(opens)][requests.session]
    slack = np.maximum(history / 2, _CACHE_STEP)
    history_read = (
        (first[READ] > 0) & (first[READ] >= before - slack) & (np.roll(caches_history, 1) | (slack > _CACHE_STEP))
    )
    news = np.where(caches_history, WRITE, UNCACHED)
    long_share = np.nan_to_num(requests.cache_write_long) / np.maximum(np.nan_to_num(requests.cache_write), 1)
    usual_long_share = np.nansum(requests.cache_write_long) / max(np.nansum(requests.cache_write), 1)
    return Ledger(
        session=requests.session,
        opens=opens,
        model=requests.model,
        setup=np.where(served, requests.setup, -1),
        served=served,
        counted=~np.isnan(uncached) | ~served,
        billed=billed,
        first=first,
        output=np.nan_to_num(output),
        long_share=np.minimum(np.where(requests.cache_write > 0, long_share, usual_long_share), 1),
        context=np.where(np.isnan(requests.uncached), np.nan, context),
        server_passes=passes,
        # What the provider did cache was long enough, whatever the table says.
        minimum=np.where(
            too_short,
            minimum,
            np.minimum(minimum, np.where(first[READ] > 0, first[READ], np.where(cached > 0, cached, minimum))),
        ),
        prefix_billed_as=np.where(first[READ] > 0, READ, np.where(in_use, WRITE, UNCACHED)),
        history_billed_as=np.where(history_read, READ, news),
        news_billed_as=news,
    )


def reread(first: Floats) -> Floats:
    """The split of a prompt that is sent again at once: what was read or written is now read."""
    return np.array([first[UNCACHED], first[READ] + first[WRITE], np.zeros_like(first[WRITE])])


def _with_totals(evidence: Evidence, kind: str, served: Flags) -> Floats:
    """Requests that lack a count share what their session's total leaves over; the total wins where they differ."""
    counts: Floats = getattr(evidence.requests, kind)
    group, totals, _ = session_totals(evidence, kind)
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


def _first_pass_size(evidence: Evidence, sizes: Sizes, prompt: Floats) -> tuple[Floats, Floats]:
    """Anthropic sums usage over the passes of a server-side search. OpenAI reports the final context once."""
    searches, found, count = evidence.searches, evidence.found, len(prompt)
    loaded = np.bincount(found.search, sizes.tokens[found.tool] * found.new, len(searches.request)) + sizes.search_text
    inside = np.bincount(searches.request, loaded * searches.server_side, count)
    passes = np.bincount(searches.request, searches.server_side & searches.round_trip, count).astype(np.float64)
    passes *= evidence.api != "responses"
    # On average a search's results are in half of the passes that follow the first search.
    results = np.minimum(inside * np.maximum(passes + 1, 2) / 2, prompt * 0.9)
    first_pass = evidence.requests.first_pass
    return passes, np.where(
        (first_pass > 0) & (passes > 0), np.minimum(first_pass, prompt), (prompt - results) / (1 + passes)
    )


def _first_pass_split(billed: Floats, passes: Floats, context: Floats) -> Floats:
    """Later passes read what the first one read or wrote."""
    uncached, read, write = billed
    cold = (passes > 0) & (write * passes >= 0.9 * read)
    cached = np.minimum(
        np.where(write > 0, context - np.minimum(uncached / (1 + passes), context), read / (1 + passes)), context
    )
    cached = np.where(
        cold,
        np.minimum(cached, write),
        np.where(passes > 0, np.minimum(cached, read / np.maximum(passes, 1)), np.minimum(read + write, context)),
    )
    first_read = np.where(cold, 0, np.clip(read - passes * cached, np.minimum(read, cached / 2) * (passes > 0), cached))
    return np.array([context - cached, first_read, cached - first_read])


def _caches_automatically(evidence: Evidence) -> bool:
    return evidence.provider == "openai" and "claude" not in (evidence.model or "")


def _what_is_cached(evidence: Evidence, first: Floats, growth: Floats, minimum: Floats) -> tuple[Flags, Flags]:
    """Whether each request asks for its conversation to be cached, and whether for at least its prefix."""
    if _caches_automatically(evidence):
        works = first[READ].any() or (first.sum(axis=0) < minimum).mean() > 0.9
        return np.full(len(growth), works), np.full(len(growth), works)
    scope = evidence.requests.cache_scope
    cached = first[READ] + first[WRITE] > 0
    tail_limit = np.where(evidence.requests.opens_session, _UNCACHED_TAIL, np.maximum(growth / 2, _UNCACHED_TAIL))
    history = (scope == "conversation") | (cached & (first[UNCACHED] <= tail_limit) & (scope != "prefix"))
    return history, history | cached | (scope == "prefix")


def _prefix_floor(evidence: Evidence, sizes: Sizes, context: Floats, caches_history: Flags) -> Floats:
    """The least that the part to be cached can be. If even that passes the minimum, length is not why it is uncached."""
    loaded = [sizes.low[setup.tools] @ (1 - setup.deferred) for setup in evidence.setups]
    return np.where(caches_history, context, np.array([*loaded, 0.0])[evidence.requests.setup])


def _as_if_cached(evidence: Evidence, context: Floats, before: Floats, longest: Floats) -> Floats:
    requests = evidence.requests
    shared = context[context > 0].min(initial=np.inf)
    cached = np.minimum(context, np.where(np.isinf(longest), np.inf, np.minimum(shared, longest)))
    by_time = np.argsort(requests.time, kind="stable")
    idle = np.empty(len(context))
    idle[by_time] = np.diff(requests.time[by_time], prepend=-np.inf)
    session_warm = ~requests.opens_session & (np.diff(requests.time, prepend=0) < _SHORTEST_LIFETIME)
    read = np.minimum(cached, np.where(session_warm, before, np.where(idle < _SHORTEST_LIFETIME, shared, 0)))
    return np.array([context - cached, read, cached - read])
