"""An agent whose prompts are long enough to cache and never read the cache."""

from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.estimate.prices import READ, UNCACHED, WRITE
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.evidence import Flags, Floats, Ints
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.replay.caching import cache_lifetime

CODES = ("cache_unused",)
MIN_MISSES = 10


def cached_by(agent: AgentView) -> Floats:
    """Tokens in the cache after each request. An automatic cache holds whole prompts, and may not report writes."""
    requests = agent.evidence.requests
    if agent.evidence.profile.caches_unasked:
        return agent.context
    cached: Floats = (np.nan_to_num(requests.cache_read) + np.nan_to_num(requests.cache_write)) / agent.passes
    return cached


def still_warm(agent: AgentView, earlier: Ints, request: Ints) -> Flags:
    requests = agent.evidence.requests
    warm: Flags = requests.time[request] - requests.time[earlier] <= cache_lifetime(agent.evidence)[earlier]
    return warm


def find(agent: AgentView) -> Iterator[Finding]:
    evidence, requests = agent.evidence, agent.evidence.requests
    now = np.flatnonzero(agent.sessions_now[requests.session] & agent.answered & ~np.isnan(agent.context))
    if (
        evidence.profile.client.coding
        or evidence.profile.model.caches_unasked is None
        or np.nansum(requests.cache_read[now])
    ):
        return
    request, earlier = now[1:], now[:-1]
    readable = np.minimum(agent.context[earlier], agent.context[request])
    missed = (
        (requests.session[request] == requests.session[earlier])
        & (requests.setup[request] == requests.setup[earlier])
        & (requests.model[request] == requests.model[earlier])
        & ((requests.cache_read[request] == 0) | (requests.cache_scope[request] == "none"))
        & (readable >= agent.cache_minimum[request])
        & still_warm(agent, earlier, request)
    )
    if missed.sum() >= MIN_MISSES:
        reads = np.zeros(len(requests.session))
        reads[request[missed]] = readable[missed]
        yield from _unused(agent, now, reads[now])


def _unused(agent: AgentView, now: Ints, reads: Floats) -> Iterator[Finding]:
    requests, rates = agent.evidence.requests, agent.rates[:, now]
    written = np.nan_to_num(requests.cache_write[now])
    paid = (requests.prompt[now] - written) * rates[UNCACHED] + written * rates[WRITE]
    fresh = agent.context[now] - reads
    cached = (requests.prompt[now] - fresh) * rates[READ] + fresh * rates[WRITE]
    cached = np.where(agent.context[now] < agent.cache_minimum[now], paid, cached)
    if paid.sum() <= cached.sum():
        return
    unasked = not agent.evidence.profile.caches_unasked and not written.any()
    misses = int(np.count_nonzero(reads))
    yield Finding(
        "cache_unused",
        f"No request read the prompt cache, though {display.count(misses)} of {display.count(len(now))} came soon "
        f"after a long enough prompt in the same session. Caching could cut the input bill by about "
        f"{display.percent(1 - cached.sum() / paid.sum())}.",
        [],
        "Set cache_control on the request. It changes what loaded tools cost, so ask for a new verdict afterwards."
        if unasked
        else "Something early in the prompt probably changes every time, such as a clock. Move it to the end.",
        {"requests": misses, "of_requests": len(now), "tokens_readable": float(reads.sum())},
        costs.of_dollars(agent, now, paid - cached, agent.sessions_now),
        examples=agent.examples(requests.session[now[reads > 0]]),
    )
