"""For each tool, the searches that found it and those that missed it."""

from collections import Counter, defaultdict

import numpy as np

from toolpin_analysis.examples import examples_of
from toolpin_analysis.model.evidence import Evidence, Ints
from toolpin_analysis.model.searches import ToolSearches
from toolpin_analysis.searches.attempts import Attempts

_MOST_QUERIES = 5


def searches_by_tool(evidence: Evidence, attempts: Attempts) -> list[ToolSearches]:
    found, queries = evidence.found, evidence.searches.query
    missing = np.flatnonzero((attempts.sought >= 0) & ~attempts.returned_sought & evidence.searches.answered)
    finds = _by_tool(found.search[found.needed], found.tool[found.needed])
    misses = _by_tool(missing, attempts.sought[missing])

    def usual(searches: list[int]) -> dict[str, int]:
        return dict(Counter(sorted(filter(None, queries[searches]))).most_common(_MOST_QUERIES))

    return [
        ToolSearches(
            tool=evidence.tools[tool].name,
            missed=len(misses[tool]),
            found_by=usual(finds[tool]),
            missed_by=usual(misses[tool]),
            found_examples=examples_of(evidence, attempts.session[finds[tool]]),
            missed_examples=examples_of(evidence, attempts.session[misses[tool]]),
        )
        for tool in sorted({*finds, *misses})
    ]


def _by_tool(searches: Ints, tools: Ints) -> defaultdict[int, list[int]]:
    grouped = defaultdict(list)
    for search, tool in zip(searches.tolist(), tools.tolist(), strict=True):
        grouped[tool].append(search)
    return grouped
