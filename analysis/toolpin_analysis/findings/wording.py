"""Definitions that a keyword search would miss, and tools that the model confuses or that read alike."""

from collections.abc import Iterator

import numpy as np

from toolpin_analysis.configs import pinned
from toolpin_analysis.findings.view import AgentView
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.searches.confusion import find_confusions
from toolpin_analysis.searches.list_findings import confusable, hard_to_find
from toolpin_analysis.searches.reading_alike import Reading, read_wording

CODES = ("hard_to_find", "confusable_tools")
MAX_COMPARED = 1500


def find(agent: AgentView) -> Iterator[Finding]:
    reading, names = _read(agent), agent.names
    if "search" in (agent.result.verdict.strategy, agent.result.verdict.current_strategy):
        yield from _hard_to_find(agent, reading)
    confusions = find_confusions(agent.evidence, agent.attempts, agent.sessions_now)
    if reading.pairs or confusions:
        alike = [(names[one], names[other], similarity) for one, other, similarity in reading.pairs]
        yield confusable(alike, [(names[each.wrong], names[each.right], each.sessions) for each in confusions])


def _read(agent: AgentView) -> Reading:
    """Reads the most called tools that the user can edit. The result has their indexes in the evidence."""
    tools, editable = agent.evidence.tools, np.flatnonzero(agent.offered_now & agent.pinnable)
    defined = [
        (int(index), definition)
        for index in agent.ranked(editable, agent.calls_per_tool)
        if (definition := tools[index].definition) and (definition.description or definition.parameters)
    ][:MAX_COMPARED]
    if len(defined) < 2:
        return Reading([], [], [])
    # In the order of the evidence, so that cohorts with one list share one reading.
    defined.sort(key=lambda each: each[0])
    at = [index for index, _ in defined]
    reading = read_wording(tuple((tools[index].member or tools[index].name, each) for index, each in defined))
    pairs = [(at[one], at[other], similarity) for one, other, similarity in reading.pairs]
    return Reading([at[each] for each in reading.vague], [at[each] for each in reading.outranked], pairs)


def _hard_to_find(agent: AgentView, reading: Reading) -> Iterator[Finding]:
    pins = pinned.advised(agent.result) or pinned.in_use(agent.result)
    ever_found = set(np.unique(agent.evidence.found.tool).tolist())
    vague, outranked = (
        [
            agent.names[tool]
            for tool in agent.ranked(np.array(tools, np.int64), agent.calls_per_tool)
            if tool not in ever_found and not pins.holds(agent.names[tool], agent.servers[tool])
        ]
        for tools in (reading.vague, reading.outranked)
    )
    if vague or outranked:
        yield hard_to_find(vague, outranked)
