"""Searches that came back empty, had to be repeated, or led to no call. What they asked for is in the needs."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.findings import costs
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.link.slow_servers import searches_while_waiting
from toolpin_analysis.model.evidence import Flags
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.model.searches import Cause
from toolpin_analysis.platforms.queries import names_asked_for

CODES = ("empty_searches", "repeated_searches", "fruitless_searches")
# A few misses are what search normally costs.
NOTABLE_SHARE = 0.05
NOTABLE_FRUITLESS_SHARE = 0.15

_SEE_NEEDS = "Run `toolpin searches` to see what they asked for, and the remedy for each."
_NO_PATTERN = "They ask for no one thing. Say in the system prompt which kinds of tool the agent has."
_KEEP_QUERIES = "Set keep_queries, in the exporter too, to see what they asked for."
_LOADS_AHEAD = (
    "The model loads tools by name and then does without them. Tell it to load one only when it will call it."
)


def find(agent: AgentView) -> Iterator[Finding]:
    searches = agent.evidence.searches
    # Searches under an earlier setup may be what the change has cured.
    now = agent.sessions_now[agent.search_session] & ~searches_while_waiting(agent.evidence)
    answered = int((searches.answered & now).sum())
    if not answered:
        return
    sessions = int(agent.sessions_now.sum())
    retried, empty = agent.attempts.retried & now, searches.empty & now

    def notable(chosen: Flags, least: float) -> bool:
        return chosen.sum() >= least and agent.sessions_of_searches(chosen) >= NOTABLE_SHARE * sessions

    if notable(empty, NOTABLE_SHARE * answered):
        yield _empty(agent, empty, answered)
    if agent.hides_calls:
        return
    if notable(retried, NOTABLE_SHARE * answered):
        yield _repeated(agent, retried)
    in_vain = searches.fruitless & now & ~empty & ~retried
    if notable(in_vain, max(NOTABLE_FRUITLESS_SHARE * answered, 3)):
        yield _fruitless(agent, in_vain, answered)


def _empty(agent: AgentView, empty: Flags, answered: int) -> Finding:
    evidence = {"searches": int(empty.sum()), "of_searches": answered, "seconds": _seconds(agent, empty)}
    return Finding(
        "empty_searches",
        f"{_tally(agent, empty, answered)} returned nothing{_waited(agent, empty)}.",
        [],
        _next_step(agent, empty),
        {**evidence, "cause": _usual_cause(agent, empty)},
        costs.of_searches(agent, empty),
        examples=agent.examples(agent.search_session[empty]),
    )


def _repeated(agent: AgentView, retried: Flags) -> Finding:
    found, success = agent.evidence.found, agent.attempts.success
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
        f"{agent.names[tools[0]]} took {display.hours(charged[tools[0]])} in all.",
        agent.listed(tools),
        "Name these tools in full in the system prompt, or pin them, so that one search or none is enough.",
        {"retries": retries, "seconds": _seconds(agent, retried), "seconds_for_first_tool": float(charged[tools[0]])},
        costs.of_searches(agent, retried),
        examples=agent.examples(agent.search_session[retried]),
    )


def _fruitless(agent: AgentView, in_vain: Flags, answered: int) -> Finding:
    searches, found = agent.evidence.searches, agent.evidence.found
    returned = np.bincount(found.tool[in_vain[found.search]], minlength=len(agent.names))
    by_name = sum(bool(names_asked_for(query or "")) for query in searches.query[in_vain])
    text = f"{_tally(agent, in_vain, answered)} returned tools but loaded none that was then called"
    text += f"{_waited(agent, in_vain)}."
    if (fruitless := int(searches.fruitless.sum())) > in_vain.sum():
        text += f" With empty searches, retries and earlier setups, {fruitless:,} were fruitless in all."
    return Finding(
        "fruitless_searches",
        text,
        agent.listed(agent.ranked(np.flatnonzero(returned), returned)),
        _LOADS_AHEAD if 2 * by_name > in_vain.sum() else _next_step(agent, in_vain),
        {"searches": int(in_vain.sum()), "of_searches": answered, "seconds": _seconds(agent, in_vain)},
        costs.of_searches(agent, in_vain),
        examples=agent.examples(agent.search_session[in_vain]),
    )


def _causes(agent: AgentView, chosen: Flags) -> Counter[Cause]:
    causes: Counter[Cause] = Counter()
    for group in agent.failure_groups:
        causes[group.cause] += int(chosen[group.searches].sum())
    return +causes


def _usual_cause(agent: AgentView, chosen: Flags) -> Cause | None:
    return next((cause for cause, times in _causes(agent, chosen).most_common(1) if 2 * times >= chosen.sum()), None)


def _next_step(agent: AgentView, chosen: Flags) -> str:
    if not any(agent.evidence.searches.query[chosen]):
        return _KEEP_QUERIES
    return _SEE_NEEDS if _causes(agent, chosen) else _NO_PATTERN


def _tally(agent: AgentView, chosen: Flags, answered: int) -> str:
    sessions = display.plural(agent.sessions_of_searches(chosen), "session")
    return f"{display.count(int(chosen.sum()))} of {display.plural(answered, 'search')}, in {sessions},"


def _seconds(agent: AgentView, chosen: Flags) -> float:
    return float(agent.search_seconds[chosen].sum())


def _waited(agent: AgentView, chosen: Flags) -> str:
    seconds = _seconds(agent, chosen)
    return f", which wasted about {display.hours(seconds)}" if seconds else ""
