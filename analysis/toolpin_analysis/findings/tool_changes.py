"""Cache lost because the loaded tools were reordered or edited, and search emulated by growing the list."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.estimate.prices import READ, UNCACHED, WRITE, WRITE_LONG
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.caching import cached_by, still_warm
from toolpin_analysis.findings.view import MAX_LISTED, AgentView
from toolpin_analysis.model.evidence import Flags, Floats, Ints
from toolpin_analysis.model.findings import Finding

CODES = ("cache_lost_to_order", "cache_lost_to_edit", "emulated_search")
MIN_OPENINGS = 5
NOTABLE_SHARE_OF_OPENINGS = 0.05
MIN_GROWTHS = 2
MAX_NAMED_CHANGES = 200


class _Changes(NamedTuple):
    """Requests whose loaded tools differ from those of the request that last wrote the cache."""

    request: Ints
    earlier: Ints
    reordered: Flags
    grew: Flags
    lost: Floats  # tokens that were in the cache and were not read


def find(agent: AgentView) -> Iterator[Finding]:
    if not (len(agent.evidence.setups) > 1 or agent.plans.emulated) or not len((changes := _changes(agent)).request):
        return
    emulated, search_tool = _emulated(agent, changes)
    if emulated.any():
        yield _emulated_search(agent, changes, emulated, search_tool)
    reordered, edited = (
        _recurring(agent, changes, cause & (changes.lost > 0))
        for cause in (changes.reordered, ~changes.reordered & ~emulated)
    )
    if reordered.any():
        yield _finding(
            agent,
            changes,
            reordered,
            "cache_lost_to_order",
            "The same tools were sent in a different order",
            [],
            "Sort the tools by name before each request. A set, a hash map or a race between servers shuffles them.",
        )
    edited[edited] = _mostly_the_same_tools(agent, changes.earlier[edited], changes.request[edited])
    if edited.any():
        yield _edits(agent, changes, edited)


def _loaded(agent: AgentView, setup: int) -> dict[int, str | None]:
    """Each loaded tool's definition, in the order sent. Deferred tools sit outside the cached prefix."""
    chosen = agent.evidence.setups[setup]
    loaded = chosen.deferred < 1
    return dict(zip(chosen.tools[loaded].tolist(), compress(chosen.definitions, loaded.tolist()), strict=True))


def _changes(agent: AgentView) -> _Changes:
    requests = agent.evidence.requests
    request, earlier = _successions(agent)

    @cache
    def fingerprint(setup: int) -> tuple[int, int, int]:
        loaded = _loaded(agent, setup)
        return hash(tuple(loaded.items())), hash(frozenset(loaded.items())), len(loaded)

    order, content, size = (
        np.array([[fingerprint(setup) for setup in requests.setup[side].tolist()] for side in (earlier, request)])
        .reshape(2, -1, 3)
        .transpose(2, 0, 1)
    )
    opens = requests.opens_session[request]
    cached = cached_by(agent)[earlier]
    cached = np.where(opens, np.minimum(cached, _shared_prefix(agent, request)), cached)
    expected, read = np.minimum(cached, agent.context[request]), requests.cache_read[request]
    # With server-side searches, later passes read what the first one wrote.
    read = np.maximum(read - (agent.passes[request] - 1) * expected, 0)
    collapsed = (read < expected / 2) & (expected >= agent.cache_minimum[request]) & still_warm(agent, earlier, request)
    searched = _grew_by_search(agent)[earlier] & ~opens
    reordered, grew = (content[0] == content[1]) & ~searched, (size[1] > size[0]) | searched
    changes = _Changes(request, earlier, reordered, grew, (expected - read) * collapsed)
    differs = (order[0] != order[1]) | searched
    return _Changes(*(np.nan_to_num(column[differs]) for column in changes))


def _grew_by_search(agent: AgentView) -> Flags:
    """By request: an emulated search added to the list, though the next request keeps the same setup."""
    evidence = agent.evidence
    finds = np.bincount(evidence.searches.request[evidence.found.search], minlength=len(agent.answered)) > 0
    grew: Flags = finds & agent.per_request([setup.emulated for setup in evidence.setups], False)
    return grew


def _shared_prefix(agent: AgentView, request: Ints) -> Floats:
    """What a first request could read from other sessions: what others did read, and at least the loaded tools."""
    prefixes, requests = agent.forecast.replay.prefixes, agent.evidence.requests
    hits = requests.cache_read[requests.opens_session & (requests.cache_read > 0) & (agent.passes == 1)]
    loaded = prefixes.observed(agent.tool_tokens)[prefixes.of_setup[requests.setup[request]]]
    shared: Floats = np.maximum(loaded, np.median(hits) if len(hits) else 0)
    return shared


def _miss_premium(agent: AgentView, request: Ints) -> Floats:
    """What a token cost in these requests, over the price of reading it."""
    requests, rates = agent.evidence.requests, agent.rates[:, request]
    written = np.where(requests.cache_write_long[request] > 0, rates[WRITE_LONG], rates[WRITE])
    premium: Floats = np.where(requests.cache_write[request] > 0, written, rates[UNCACHED]) - rates[READ]
    return premium


def _successions(agent: AgentView) -> tuple[Ints, Ints]:
    """Pairs with different lists: each request and the one before it in its session or, for a first one, in time."""
    requests = agent.evidence.requests
    complete = agent.per_request([not setup.partial for setup in agent.evidence.setups], False)
    usable = np.flatnonzero(agent.answered & complete)
    by_time = usable[np.lexsort((requests.time[usable], requests.model[usable]))]
    within = requests.session[usable[1:]] == requests.session[usable[:-1]]
    opening = requests.opens_session[by_time[1:]] & requests.dated[by_time[1:]]
    request = np.concatenate([usable[1:][within], by_time[1:][opening]])
    earlier = np.concatenate([usable[:-1][within], by_time[:-1][opening]])
    same_model = requests.model[request] == requests.model[earlier]
    changed = same_model & ((requests.setup[request] != requests.setup[earlier]) | _grew_by_search(agent)[earlier])
    return request[changed], earlier[changed]


def _recurring(agent: AgentView, changes: _Changes, chosen: Flags) -> Flags:
    """Between sessions, a deployment or a canary changes the list too. It is a fault if new lists keep coming."""
    requests = agent.evidence.requests
    opens = requests.opens_session[changes.request]
    lists = len(np.unique(requests.setup[changes.request[chosen & opens]]))
    openings = int((chosen & opens).sum())
    keeps_coming = lists >= MIN_OPENINGS and openings >= NOTABLE_SHARE_OF_OPENINGS * len(agent.evidence.sessions)
    return chosen & (~opens | keeps_coming)


def _mostly_the_same_tools(agent: AgentView, earlier: Ints, request: Ints) -> list[bool]:
    """If the lists have little in common, the session was handed to another agent with a cache of its own."""
    evidence = agent.evidence

    @cache
    def overlap(old: int, new: int) -> bool:
        lists = evidence.setups[old].tools, evidence.setups[new].tools
        return 2 * len(np.intersect1d(*lists, assume_unique=True)) >= min(map(len, lists))

    return list(map(overlap, evidence.requests.setup[earlier].tolist(), evidence.requests.setup[request].tolist()))


def _emulated(agent: AgentView, changes: _Changes) -> tuple[Flags, list[str]]:
    """Growth in mid-session that keeps following a search, or a call to one and the same tool."""
    evidence, calls = agent.evidence, agent.evidence.calls
    grew = changes.grew & ~evidence.requests.opens_session[changes.request]
    before_growth = np.isin(calls.request, changes.earlier[grew])
    hits = np.bincount(calls.tool[before_growth], minlength=len(agent.names))
    triggers = (hits >= 0.8 * grew.sum()) & (2 * hits > agent.calls_per_tool)
    searches = np.concatenate([evidence.searches.request, calls.request[triggers[calls.tool]]])
    emulated = grew & np.isin(changes.earlier, searches)
    if emulated.sum() < max(MIN_GROWTHS, 0.5 * grew.sum()):
        return np.zeros_like(emulated), []
    return emulated, agent.listed(np.flatnonzero(triggers)) or agent.result.search.tools * agent.plans.emulated


def _emulated_search(agent: AgentView, changes: _Changes, emulated: Flags, search_tool: list[str]) -> Finding:
    trigger = f"a call to {display.names(search_tool, 2)}" if search_tool else "a search"
    return _finding(
        agent,
        changes,
        emulated,
        "emulated_search",
        f"Search is emulated: the tool list grew after {trigger}",
        search_tool,
        "Send every tool from the start with defer_loading, and let the provider's tool search load them, which "
        "keeps the cache.",
    )


def _edits(agent: AgentView, changes: _Changes, edited: Flags) -> Finding:
    setups = agent.evidence.requests.setup
    edits: Counter[tuple[str, int]] = Counter()
    for change in np.flatnonzero(edited)[np.argsort(-changes.lost[edited], kind="stable")][:MAX_NAMED_CHANGES]:
        old, new = (_loaded(agent, setups[side[change]]) for side in (changes.earlier, changes.request))
        for tool in sorted({tool for tool, _ in old.items() ^ new.items()}):
            edits["added" if tool not in old else "removed" if tool not in new else "edited", tool] += 1
    ranked = [edit for edit, _ in edits.most_common()]
    return _finding(
        agent,
        changes,
        edited,
        "cache_lost_to_edit",
        f"The loaded tools changed ({display.names([f'{agent.names[tool]} {how}' for how, tool in ranked], 3)})",
        list(dict.fromkeys(agent.names[tool] for _, tool in ranked))[:MAX_LISTED],
        "Keep the loaded tools and their text fixed. Send a tool that comes and goes with defer_loading, which "
        "leaves the cache alone.",
    )


def _finding(
    agent: AgentView, changes: _Changes, chosen: Flags, code: str, cause: str, tools: list[str], action: str
) -> Finding:
    requests = agent.evidence.requests
    request, lost = changes.request[chosen], changes.lost[chosen]
    sessions = len(np.unique(requests.session[request]))
    loss = f", so {display.tokens(lost.sum())} cached tokens were paid for again" if lost.any() else ""
    day = agent.day_of(int(request[np.argmax(requests.time[request])]))
    return Finding(
        code,
        f"{cause} {display.plural(len(request), 'time')} in {display.plural(sessions, 'session')}{loss}."
        + (f" It last happened on {day}." if day else ""),
        tools,
        action,
        {"requests": len(request), "sessions": sessions, "tokens_lost": float(lost.sum()), "last_seen": day},
        costs.of_dollars(agent, request, lost * _miss_premium(agent, request)) if lost.any() else None,
        examples=agent.examples(requests.session[request]),
    )
