"""Tools that the model really mistakes for each other: it calls one, and then puts that right with the other."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from toolpin_analysis.link import columns
from toolpin_analysis.model.evidence import Evidence, Flags, Ints
from toolpin_analysis.searches.attempts import Attempts
from toolpin_analysis.searches.causes import FEWEST_SESSIONS
from toolpin_analysis.searches.words import purpose_of, stems_in
from toolpin_analysis.stats.arrays import sorted_distinct
from toolpin_analysis.stats.shares import share_at_least

_LEAST_SHARE = 0.05  # of the sessions that call the right tool
_SHARED_WORDS = 0.5  # of the shorter name and description


class Confusion(NamedTuple):
    wrong: int
    right: int
    sessions: int


def find_confusions(evidence: Evidence, attempts: Attempts, sessions: Flags) -> list[Confusion]:
    """The most frequent first."""
    calls = evidence.calls
    session = evidence.requests.session[calls.request]
    key, following = session << 32 | calls.tool, np.arange(1, len(session))
    first = following - 1
    # A tool that works later in the session was only waiting for the other, as for a sign-in.
    pair = evidence.first_call_of(session, calls.tool)
    given_up = ~np.isin(pair, pair[calls.failed == 0]) & (calls.failed == 1)
    corrected = given_up[first] | _asked_again(evidence, attempts, key[first], key[following])
    corrected &= (session[first] == session[following]) & sessions[session[first]]
    corrected &= (calls.request[first] < calls.request[following]) & (calls.failed[following] != 1)
    corrected &= calls.tool[first] != calls.tool[following]
    in_sessions: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
    for call in first[corrected].tolist():
        in_sessions[int(calls.tool[call]), int(calls.tool[call + 1])].add(int(session[call]))
    using = np.bincount(sorted_distinct(key[sessions[session]]) & 0xFFFFFFFF, minlength=len(evidence.tools))
    confusions = [
        Confusion(wrong, right, len(seen))
        for (wrong, right), seen in in_sessions.items()
        if len(seen) >= FEWEST_SESSIONS
        and share_at_least(len(seen), using[right], _LEAST_SHARE)
        and _is_the_usual_sequel(calls.tool[first[corrected]], calls.tool[following[corrected]], wrong, right)
        and _are_rivals(evidence, wrong, right)
    ]
    return sorted(confusions, key=lambda each: -each.sessions)


def _asked_again(evidence: Evidence, attempts: Attempts, first: Ints, second: Ints) -> Flags:
    """By pair of calls, as session and tool: the same query led to one and then, sent again, to the other."""
    queries, sought = evidence.searches.query, attempts.sought
    repeated = (queries[1:] == queries[:-1]) & queries[1:].astype(np.bool_) & (np.diff(attempts.run) == 1)
    keys = attempts.session << 32 | sought
    repeated &= (sought[1:] >= 0) & (sought[:-1] >= 0) & (np.diff(attempts.session) == 0)
    again: Flags = columns.pick(keys[1:][repeated], columns.lookup(keys[:-1][repeated], first)) == second
    return again


def _is_the_usual_sequel(wrongs: Ints, rights: Ints, wrong: int, right: int) -> bool:
    """After a tool that is merely broken, the model goes on to whatever comes next."""
    return bool((rights[wrongs == wrong] == right).mean() >= 0.5)


def _are_rivals(evidence: Evidence, first: int, second: int) -> bool:
    """One search returned both, or they are described in much the same words."""
    found, tools = evidence.found, [evidence.tools[first], evidence.tools[second]]
    if any(tool.kind != "function" for tool in tools):
        return False
    if columns.is_in(found.search[found.tool == first], found.search[found.tool == second]).any():
        return True
    one, other = (set(stems_in(purpose_of(tool.member or tool.name, tool.definition))) for tool in tools)
    return len(one & other) >= max(_SHARED_WORDS * min(len(one), len(other)), 1)
