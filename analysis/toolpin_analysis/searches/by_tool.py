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

    def usual(searches: Ints) -> dict[str, int]:
        counts = Counter(filter(None, queries[searches]))
        return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:_MOST_QUERIES])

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


def _by_tool(searches: Ints, tools: Ints) -> defaultdict[int, Ints]:
    order = np.argsort(tools, kind="stable")
    distinct, starts = np.unique(tools[order], return_index=True)
    groups = zip(distinct.tolist(), np.split(searches[order], starts)[1:], strict=True)
    return defaultdict(lambda: searches[:0], groups)
