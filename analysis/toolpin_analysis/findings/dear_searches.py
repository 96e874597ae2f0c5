"""Searches that cost more than they should: while a server is still connecting, or by losing the cache each time."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.estimate.prices import READ, UNCACHED, WRITE
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.caching import cached_by, still_warm
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.link.slow_servers import searches_while_waiting
from toolpin_analysis.model.findings import Finding

CODES = ("slow_server", "cache_lost_to_search")
MIN_SESSIONS = 3
NOTABLE_SHARE = 0.05
MIN_LOSSES = 5
MIN_EXCESS_OF_LOSSES = 0.5  # the share of searches that lose the cache, less that of other turns


def find(agent: AgentView) -> Iterator[Finding]:
    if len(agent.search_session):
        yield from _slow_server(agent)
        yield from _cache_lost(agent)


def _slow_server(agent: AgentView) -> Iterator[Finding]:
    evidence = agent.evidence
    waited = searches_while_waiting(evidence) & agent.sessions_now[agent.search_session]
    sessions, of_sessions = agent.sessions_of_searches(waited), int(agent.sessions_now.sum())
    if sessions < max(MIN_SESSIONS, NOTABLE_SHARE * of_sessions):
        return
    setups = evidence.requests.setup[evidence.searches.request[waited]].tolist()
    servers = [
        name for name, _ in Counter(s for each in setups for s in evidence.setups[each].connecting).most_common()
    ]
    searches = int(waited.sum())
    yield Finding(
        "slow_server",
        f"{display.names(servers, 3)} had not connected when {display.count(sessions)} of "
        f"{display.plural(of_sessions, 'session')} began, and {display.plural(searches, 'search')} went on waiting "
        "for it. A pin does not remove those searches.",
        [],
        "Make the server list its tools sooner: install it ahead of time, and do slow work after it has connected.",
        {"sessions": sessions, "of_sessions": of_sessions, "searches": searches, "servers": ", ".join(servers)},
        costs.of_searches(agent, waited),
        examples=agent.examples(agent.search_session[waited]),
    )


def _cache_lost(agent: AgentView) -> Iterator[Finding]:
    """An agent that adds found tools to its own list has a finding of its own, `emulated_search`."""
    evidence, requests = agent.evidence, agent.evidence.requests
    now = agent.sessions_now[requests.session] & agent.answered & ~evidence.beside_the_work
    rows = np.flatnonzero(now & ~agent.per_request([each.emulated for each in evidence.setups], False))
    request, earlier = rows[1:], rows[:-1]
    expected = np.minimum(cached_by(agent)[earlier], agent.context[request])
    could_read = (
        (requests.session[request] == requests.session[earlier])
        & (requests.model[request] == requests.model[earlier])
        & (agent.passes[request] == 1)
        & (expected >= np.maximum(agent.cache_minimum[request], 1))
        & ~np.isnan(requests.cache_read[request])
        & still_warm(agent, earlier, request)
    )
    searched = np.isin(earlier, evidence.searches.request[~evidence.searches.empty])
    missed = could_read & (requests.cache_read[request] < expected / 2)
    lost, of_searches = missed & searched, int((could_read & searched).sum())
    others = int((could_read & ~searched).sum())
    usual = (missed & ~searched).sum() / max(others, 1)
    if not (requests.cache_read[rows] > 0).any():
        return  # a cache that is never read is not lost to searches
    if lost.sum() < MIN_LOSSES or lost.sum() / of_searches - usual < MIN_EXCESS_OF_LOSSES:
        return
    at, tokens = request[lost], (expected - requests.cache_read[request])[lost]
    paid = np.where(np.nan_to_num(requests.cache_write[at]) > 0, agent.rates[WRITE, at], agent.rates[UNCACHED, at])
    elsewhere = f" Other turns miss it {display.percent(usual)} of the time." if others else ""
    yield Finding(
        "cache_lost_to_search",
        f"After {display.count(len(at))} of {display.plural(of_searches, 'search')}, the next request missed the "
        f"prompt cache and paid again for about {display.tokens(tokens.mean())} tokens.{elsewhere} "
        "The saving of a pin does not include this.",
        [],
        "Something adds the found tools to the start of the prompt. Upgrade the client, and check that any gateway "
        "passes deferred tools through unchanged. Until then, pin what most sessions search for.",
        {"searches": len(at), "of_searches": of_searches, "tokens_lost": float(tokens.sum())},
        costs.of_dollars(agent, at, tokens * (paid - agent.rates[READ, at]), agent.sessions_now),
        examples=agent.examples(requests.session[at]),
    )
