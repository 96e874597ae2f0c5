"""What each search cost in round trips, and whether anything came of it."""

from dataclasses import replace

import numpy as np

from toolpin_analysis.link import columns
from toolpin_analysis.link.events import Events
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Flags, Floats, Found, Ints, Requests, Searches, Setup


def deferred_share(setups: tuple[Setup, ...], setup: Ints, tool: Ints) -> Floats:
    """For pairs of setup and tool: how far the tool is deferred there, or NaN where the setup lacks it."""
    keys = [index << 32 | each.tools for index, each in enumerate(setups)]
    shares = np.concatenate([*(each.deferred for each in setups), [np.nan]])
    return shares[columns.lookup(np.concatenate([*keys, np.empty(0, np.int64)]), setup << 32 | tool)]


def with_likely_results(events: Events, requests: Requests, setups: tuple[Setup, ...]) -> Events:
    """A coding client must search for a deferred tool. If no result shows it, the last search without one found it."""
    calls, session, blind = events.calls, requests.session, np.flatnonzero(~events.answered)
    if not len(blind):
        return events
    key = session[calls.request] << 32 | calls.tool
    shown = session[events.search_request[events.found_search]] << 32 | events.found_tool
    first = (columns.lookup(key, key) == np.arange(len(key))) & ~columns.is_in(key, shown)
    first &= deferred_share(setups, requests.setup[calls.request], calls.tool) == 1
    made_in, request = events.search_request[blind], calls.request[first]
    usable_from = made_in + ~events.server_side[blind]
    by = columns.pick(blind, columns.latest_match(session[made_in], usable_from, session[request], request))
    search, tool = np.append(events.found_search, by[by >= 0]), np.append(events.found_tool, calls.tool[first][by >= 0])
    order = np.argsort(search, kind="stable")
    return replace(events, found_search=search[order], found_tool=tool[order])


def _did_other_work(requests: Requests, request: Ints, among: Flags) -> Flags:
    """By search: its turn also thought or wrote at length. A pin leaves that work, so the turn's time is no guide."""
    output, latency = requests.output[request], requests.latency[request]
    long_output = output > priors.SHORT_TURN_TOKENS.value * np.bincount(request)[request]
    # Some clients log no count, or one taken before the turn was over, and then only the time can tell.
    uncounted = ~(output >= priors.QUERY_TOKENS.low)
    times = latency[among & ~long_output & ~np.isnan(latency)]
    usual = np.median(times) if len(times) else np.inf
    other_work: Flags = long_output | (uncounted & (latency > priors.LONG_TURN_OVER_MEDIAN.value * usual))
    return other_work


def judge_searches(
    events: Events, requests: Requests, setups: tuple[Setup, ...], loaded: tuple[Ints, Ints]
) -> tuple[Searches, Found, tuple[Ints, Ints]]:
    """`loaded` holds each request and tool that the request's history had loaded. What no search explains returns."""
    request, server_side, calls = events.search_request, events.server_side, events.calls

    def in_session(at: Ints, tool: Ints) -> Ints:
        return requests.session[at] << 32 | tool

    found_request = request[events.found_search]
    found_key, loaded_key = in_session(found_request, events.found_tool), in_session(*loaded)
    first_loaded = np.sort(np.unique(loaded_key, return_index=True)[1])
    loaded_at, loaded_key = loaded[0][first_loaded], loaded_key[first_loaded]
    unexplained = columns.latest_match(found_key, found_request, loaded_key, loaded_at) < 0

    new = columns.lookup(found_key, found_key) == np.arange(len(found_key))
    new &= ~columns.is_in(found_key, loaded_key[unexplained])
    deferred = deferred_share(setups, requests.setup[found_request], events.found_tool) != 0
    new &= deferred
    call_key = in_session(calls.request, calls.tool)
    last_call = columns.pick(calls.request[::-1], columns.lookup(call_key[::-1], found_key))
    usable_from = found_request + ~server_side[events.found_search]
    needed = new & (last_call >= usable_from)

    def per_search(values: np.ndarray) -> np.ndarray:
        return np.bincount(events.found_search, values, len(request)) > 0

    # A model may look up a tool that it has already, and then call it. A pin would remove that search too.
    again = np.flatnonzero(deferred & (last_call >= usable_from) & ~per_search(needed)[events.found_search])
    next_call = np.append(calls.request, -1)[np.searchsorted(calls.request, usable_from[again])]
    needed[again] = columns.is_in(next_call << 32 | events.found_tool[again], calls.request << 32 | calls.tool)

    client_key = np.where(server_side, -1, request)
    first_client = ~server_side & (columns.lookup(client_key, client_key) == np.arange(len(request)))
    alone = first_client & ~np.isin(request, calls.request)
    only_search = alone & ~np.isin(request, request[server_side])
    only_search &= ~_did_other_work(requests, request, only_search)
    round_trip = alone | (server_side & ~events.beside)
    seconds = np.where(
        only_search, requests.latency[request], np.where(round_trip & server_side, events.seconds, np.nan)
    )
    empty = events.answered & ~per_search(np.ones(len(new)))
    fruitless = events.answered & ~per_search(needed)
    return (
        Searches(
            request,
            server_side,
            events.pass_index,
            round_trip,
            seconds,
            events.query,
            events.answered,
            empty,
            fruitless,
        ),
        Found(events.found_search, events.found_tool, new, needed),
        (loaded_at[unexplained], loaded[1][first_loaded][unexplained]),
    )
