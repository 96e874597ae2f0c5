"""Searches that came back empty, had to be repeated, or led to no call."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.link import columns
from toolpin_analysis.model.evidence import Flags, Ints
from toolpin_analysis.model.result import Finding

CODES = ("empty_searches", "repeated_searches", "fruitless_searches")
# A few misses are what search normally costs.
NOTABLE_SHARE = 0.05
NOTABLE_FRUITLESS_SHARE = 0.15
RECURRING = 5
SHOWN_QUERIES = 3
SHOWN_QUERY_LENGTH = 60


def find(agent: AgentView) -> Iterator[Finding]:
    searches = agent.evidence.searches
    # Searches under an earlier setup may be what the change has cured.
    now = agent.sessions_now[agent.search_session]
    answered = int((searches.answered & now).sum())
    if not answered:
        return
    sessions = int(agent.sessions_now.sum())
    retried, success = _retries(agent)
    retried, empty = retried & now, searches.empty & now

    def notable(chosen: Flags, least: float) -> bool:
        return chosen.sum() >= least and agent.sessions_of_searches(chosen) >= NOTABLE_SHARE * sessions

    if notable(empty, NOTABLE_SHARE * answered):
        yield _empty(agent, empty, retried, answered)
    if agent.hides_calls:
        return
    if notable(retried, NOTABLE_SHARE * answered):
        yield _repeated(agent, retried, success)
    in_vain = searches.fruitless & now & ~empty & ~retried
    if notable(in_vain, max(NOTABLE_FRUITLESS_SHARE * answered, 3)):
        yield _fruitless(agent, in_vain, answered)


def _retries(agent: AgentView) -> tuple[Flags, Ints]:
    """Searches that had to be followed by another before any call, and for each search the one that ended its run."""
    searches, found = agent.evidence.searches, agent.evidence.found
    passes = agent.estimates.passes
    calls_before = np.searchsorted(np.sort(passes.of_call), passes.of_search)
    starts_run = (np.diff(calls_before, prepend=-1) != 0) | (np.diff(agent.search_session, prepend=-1) != 0)
    run = np.cumsum(starts_run) - 1
    useful = columns.unique(found.search[found.needed])
    last_useful = np.full(run[-1] + 1, -1)
    np.maximum.at(last_useful, run[useful], useful)
    success = last_useful[run]
    # Searches sent side by side are one attempt.
    attempt = np.cumsum(searches.round_trip | starts_run)
    retried = searches.round_trip & (success >= 0) & (attempt < attempt[success])
    return retried & ~_dead_ends(agent, retried, success), success


def _dead_ends(agent: AgentView, retried: Flags, success: Ints) -> Flags:
    """A query that keeps failing, and seldom leads on to the same tool, was not an attempt at what came next."""
    searches, found = agent.evidence.searches, agent.evidence.found
    next_tool = np.full(len(success), -1)
    next_tool[found.search[found.needed][::-1]] = found.tool[found.needed][::-1]
    failures = Counter(query for query in searches.query[searches.fruitless] if query)
    led_to = Counter(zip(searches.query[retried], next_tool[success[retried]].tolist(), strict=True))
    aimed = {query for (query, _), times in led_to.items() if 2 * times >= failures[query]}
    aimless = {query for query, times in failures.items() if times >= RECURRING and query not in aimed}
    dead = np.zeros_like(retried)
    dead[retried] = [query in aimless for query in searches.query[retried]]
    return dead & searches.fruitless


def _empty(agent: AgentView, empty: Flags, retried: Flags, answered: int) -> Finding:
    searches = agent.evidence.searches
    queries = Counter(query for query in searches.query[empty] if query)
    answered_at_times = set(searches.query[searches.answered & ~searches.empty])
    erratic = sum(times for query, times in queries.items() if query in answered_at_times)
    total = int(empty.sum())
    text = f"{_tally(agent, empty, answered)} returned nothing{_waited(agent, empty)}."
    if 2 * erratic >= total:
        cause, action = "erratic", "Check that every server has connected before the first request."
        text += " The same queries found tools at other times, so the tools were not searchable yet."
    elif 2 * _by_name(queries) >= total:
        cause, action = "wrong_name", "Give tools' full names wherever the prompt, a skill or a hook mentions them."
    elif 2 * (empty & retried).sum() >= total:
        cause, action = "wording", "A later search found a tool. Add the words first tried to its description."
    else:
        cause, action = "missing_tool", _MISSING_TOOL
    return Finding(
        "empty_searches",
        text + _top_queries(queries),
        [],
        action if queries else f"{action} {_KEEP_QUERIES}",
        {"searches": total, "of_searches": answered, "seconds": _seconds(agent, empty), "cause": cause},
        costs.of_searches(agent, empty),
    )


def _repeated(agent: AgentView, retried: Flags, success: Ints) -> Finding:
    found = agent.evidence.found
    ends = np.unique(success[retried])
    in_run = np.isin(success, ends) & (np.arange(len(success)) <= success)
    waits = np.bincount(success[in_run], agent.search_seconds[in_run], minlength=len(success))
    sought = found.needed & np.isin(found.search, ends)
    charged = np.bincount(found.tool[sought], waits[found.search[sought]], minlength=len(agent.names))
    tools = agent.ranked(np.unique(found.tool[sought]), charged)
    retries = int(retried.sum())
    return Finding(
        "repeated_searches",
        f"The model had to search again before it could act: {display.plural(retries, 'retry')} in "
        f"{display.plural(agent.sessions_of_searches(retried), 'session')}. With every attempt counted, finding "
        f"{agent.names[tools[0]]} took {display.hours(charged[tools[0]])} in all."
        + _top_queries(Counter(query for query in agent.evidence.searches.query[retried] if query), "Tried first"),
        agent.listed(tools),
        "Name these tools in full in the system prompt, or pin them, so that one search or none is enough.",
        {"retries": retries, "seconds": _seconds(agent, retried), "seconds_for_first_tool": float(charged[tools[0]])},
        costs.of_searches(agent, retried),
    )


def _fruitless(agent: AgentView, in_vain: Flags, answered: int) -> Finding:
    found = agent.evidence.found
    returned = np.bincount(found.tool[in_vain[found.search]], minlength=len(agent.names))
    queries = Counter(query for query in agent.evidence.searches.query[in_vain] if query)
    action = _LOADS_AHEAD if 2 * _by_name(queries) > in_vain.sum() else _MISSING_TOOL
    fruitless = int(agent.evidence.searches.fruitless.sum())
    rest = f" With empty searches, retries and earlier setups, {fruitless:,} were fruitless in all."
    return Finding(
        "fruitless_searches",
        f"{_tally(agent, in_vain, answered)} returned tools but loaded none that was then called"
        f"{_waited(agent, in_vain)}.{rest * bool(fruitless > in_vain.sum())}{_top_queries(queries)}",
        agent.listed(agent.ranked(np.flatnonzero(returned), returned)),
        action if queries else f"{action} {_KEEP_QUERIES}",
        {"searches": int(in_vain.sum()), "of_searches": answered, "seconds": _seconds(agent, in_vain)},
        costs.of_searches(agent, in_vain),
    )


_MISSING_TOOL = (
    "The model may want a tool that it lacks. Add that tool, or say in the system prompt that there is none."
)
_LOADS_AHEAD = (
    "The model loads tools by name and then does without them. Tell it to load one only when it will call it."
)
_KEEP_QUERIES = "Set keep_queries, in the exporter too, to see what it searched for."


def _by_name(queries: Counter[str]) -> int:
    """Claude Code's way to ask for exact names."""
    return sum(times for query, times in queries.items() if query.startswith("select:"))


def _tally(agent: AgentView, chosen: Flags, answered: int) -> str:
    sessions = display.plural(agent.sessions_of_searches(chosen), "session")
    return f"{display.count(int(chosen.sum()))} of {display.plural(answered, 'search')}, in {sessions},"


def _seconds(agent: AgentView, chosen: Flags) -> float:
    return float(agent.search_seconds[chosen].sum())


def _waited(agent: AgentView, chosen: Flags) -> str:
    seconds = _seconds(agent, chosen)
    return f", which wasted about {display.hours(seconds)}" if seconds else ""


def _top_queries(queries: Counter[str], lead: str = "Most often") -> str:
    shown = [
        f'"{query[:SHOWN_QUERY_LENGTH]}{"…" * (len(query) > SHOWN_QUERY_LENGTH)}" ({times:,})'
        for query, times in queries.most_common(SHOWN_QUERIES)
    ]
    return f" {lead}: {', '.join(shown)}." if shown else ""
