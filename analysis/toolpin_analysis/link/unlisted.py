"""Whether search was on in a coding client's sessions that logged no tool list.

A call with no search before it is a pin only if search was on. So the sessions that never searched are set apart,
unless those that did search show the same tools loaded.
"""

from typing import Literal

import numpy as np

from toolpin_analysis.link import columns
from toolpin_analysis.link.deferral import FEWEST_SESSIONS, Deferral
from toolpin_analysis.link.events import Events
from toolpin_analysis.link.sessions import Timeline
from toolpin_analysis.model.evidence import Flags, Floats, Ints, Tool
from toolpin_analysis.platforms.clients import Client
from toolpin_analysis.stats.arrays import sorted_distinct

Search = Literal["on", "off", "unknown"]

# Turning search off also loads the client's own deferred tools, which weigh about twice this.
_MOST_GROWTH_WITH_SEARCH = 5000


def by_search(
    timeline: Timeline,
    unlisted: Flags,
    can_pin: Flags,
    events: Events,
    deferral: Deferral,
    tools: tuple[Tool, ...],
    client: Client,
) -> list[tuple[Search, Flags]]:
    """The `unlisted` requests in groups that each have one setup. `can_pin` is by request too."""
    session, count = timeline.session[: timeline.count], len(timeline.session_known)

    def having(sessions: Ints) -> Flags:
        return np.bincount(sessions, minlength=count) > 0

    searched = having(session[events.search_request[unlisted[events.search_request]]])
    if not searched.any():
        return [("off", unlisted)]
    unit, of_session = deferral.unit[deferral.tool], deferral.session
    quiet = unlisted[deferral.request] & ~searched[of_session]
    witness = unlisted[deferral.request] & searched[of_session] & deferral.pinnable[deferral.tool]
    nearest = nearest_match(unit[witness], of_session[witness], unit, of_session)
    shown_loaded = np.append(~deferral.found[witness], False)[nearest] & can_pin[deferral.request]
    direct = quiet & deferral.pinnable[deferral.tool]
    built_in = np.array([tool.name in client.defers_built_ins for tool in tools], np.bool_)[deferral.tool]
    off = having(of_session[(quiet & built_in) | (direct & ~can_pin[deferral.request])])
    doubtful = having(of_session[direct & ~shown_loaded]) & ~off

    # A new pin shows as sessions that stop searching for a server, with a prompt that has hardly grown.
    earlier = witness & deferral.found & (of_session < doubtful.argmax())
    pairs = sorted_distinct(unit[earlier] << 32 | of_session[earlier])
    was_deferred = np.bincount(pairs >> 32, minlength=len(tools)) >= FEWEST_SESSIONS
    newly_pinned = doubtful & ~having(of_session[direct & ~shown_loaded & ~was_deferred[unit]])
    prompt = _first_prompts(timeline)
    if not _median(prompt[newly_pinned]) - _median(prompt[searched]) < _MOST_GROWTH_WITH_SEARCH:
        newly_pinned[:] = False

    kinds: tuple[Search, ...] = ("off", "on", "unknown", "on")
    group = np.select([off, newly_pinned, doubtful, searched | having(of_session[direct])], range(len(kinds)), -1)
    # A session that needed no deferred tool shows nothing, and is taken to be like its neighbour.
    telling = np.flatnonzero(group >= 0)
    group = group[telling[nearest_match(np.zeros_like(telling), telling, np.zeros(count, np.int64), np.arange(count))]]
    groups = [(kind, unlisted & (group[session] == number)) for number, kind in enumerate(kinds)]
    return [(kind, requests) for kind, requests in groups if requests.any()]


def nearest_match(keys: Ints, places: Ints, wanted: Ints, at: Ints) -> Ints:
    """Into `keys`: the last one at or before each place, else the first one after it, else -1."""
    before = columns.latest_match(keys, places, wanted, at)
    return np.where(before >= 0, before, columns.latest_match(keys, -places, wanted, -at))


def _first_prompts(timeline: Timeline) -> Floats:
    first = np.flatnonzero(np.diff(timeline.session[: timeline.count], prepend=-1))
    parts = [columns.floats(timeline.requests[name])[first] for name in ("uncached", "cache_read", "cache_write")]
    prompts: Floats = parts[0] + np.nansum(parts[1:], axis=0)
    return prompts


def _median(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan
