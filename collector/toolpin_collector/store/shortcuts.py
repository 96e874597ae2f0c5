"""Which agents are too small or too large to be read one by one and whole. DuckDB and Spark both decide it here."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from toolpin_collector.rows import Outline

_MOST_ROWS_IN_A_CROWD = 1000  # of each agent
# It needs the rows of the period, each with its `owner`.
OUTLINES = """
    SELECT owner AS agent, array_agg(DISTINCT host) AS hosts, array_agg(DISTINCT error) AS errors,
        count(DISTINCT CASE WHEN kind = 'request' THEN coalesce(session, trace, session_key, id) END) AS sessions,
        count(experiment) > 0 AS has_experiment
    FROM ({rows}) GROUP BY owner
"""


class Shortcuts(NamedTuple):
    """With these, a reader may give a Crowd or a Sample in place of an agent's traffic."""

    counts_suffice: Callable[[Outline], bool]
    sample_rows: int
    most_rows: int  # a larger agent is cut into parts
    least_crowd: int = 50  # so many small agents do not yet slow the rest down

    def crowd(self, sizes: Mapping[str, int], outlines: Callable[[list[str]], Iterable[Outline]]) -> set[str]:
        """`sizes` has each agent's rows. `outlines` is asked only if there may be a crowd."""
        names = [agent for agent, size in sizes.items() if size <= _MOST_ROWS_IN_A_CROWD]
        if len(names) <= self.least_crowd:
            return set()
        small = {each.agent for each in outlines(names) if self.counts_suffice(each)}
        return small if len(small) > self.least_crowd else set()
