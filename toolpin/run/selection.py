"""Some of a store's traffic, read one agent at a time for a question that the result does not answer."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from toolpin.progress import working
from toolpin.run.workers import map_agents, with_progress, workers_for
from toolpin_analysis.cohorts import split_cohorts
from toolpin_analysis.counts.pace import Window, measure_pace
from toolpin_analysis.counts.tally import add_up, tally
from toolpin_analysis.link import link
from toolpin_analysis.model.check import Demand, Demands
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.tables import SCHEMAS
from toolpin_analysis.plain_tables import Estimated, tools_table, traffic_tables
from toolpin_analysis.replay.forecast import forecast_for
from toolpin_analysis.searches.demand import demand_of
from toolpin_collector.rows import Sample, Traffic
from toolpin_collector.store.reading import Reader

_ROWS_AN_AGENT = 500  # Each agent has a fixed cost too, so a few hundred small ones are worth starting workers for.
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Selection:
    reader: Reader
    policy: Policy
    window: Window
    agent: str | None  # None for all

    def demands(self) -> Demands:
        """What each cohort asks of its tool list."""
        return Demands(cohorts=list(self._of_each_agent(_demands, "Analysing")))

    def write_tables(self, folder: Path) -> None:
        """The plain tables, as NAME.parquet. One with no rows is written too."""
        import pyarrow.parquet as pq

        with ExitStack() as stack:
            files = {
                name: stack.enter_context(pq.ParquetWriter(folder / f"{name}.parquet", schema, compression="zstd"))
                for name, schema in SCHEMAS.items()
            }
            for name, table in stack.enter_context(closing(self._of_each_agent(_tables, "Making the tables"))):
                files[name].write_table(table)

    def _of_each_agent(
        self, task: Callable[[Policy, Window, Traffic], Iterator[_Item]], label: str
    ) -> Generator[_Item, None, None]:
        among = None if self.agent is None else {self.agent}
        traffic = self.reader.uncrowded().traffic(self.window.since or 0, self.window.until, among=among)
        with working(label) as report:
            workers = 1
            if among is None and (extent := self.reader.extent()):
                traffic = with_progress(traffic, extent.agents, report)
                if not self.reader.lean:
                    workers = workers_for(extent.rows + _ROWS_AN_AGENT * extent.agents, extent.agents)
            yield from map_agents(partial(task, self.policy, self.window), traffic, workers)


def _demands(policy: Policy, window: Window, traffic: Traffic) -> Iterator[Demand]:
    own = policy.for_agent(traffic.agent)
    for cohort in split_cohorts(link(traffic, policy.models), own):
        evidence = cohort.evidence
        weekly = None if isinstance(traffic, Sample) else measure_pace(evidence, window).weekly_sessions
        if demand := demand_of(evidence, forecast_for(evidence, own), cohort.environment, weekly):
            yield demand


def _tables(policy: Policy, window: Window, traffic: Traffic) -> Iterator[tuple[str, pa.Table]]:
    def estimated(part: Traffic) -> Estimated:
        return Estimated.of(link(part, policy.models), policy.for_agent(part.agent))

    own, tallies = estimated(traffic), []
    cut = traffic.cut_sessions if isinstance(traffic, Sample) else ()
    for part in map(estimated, traffic.parts) if isinstance(traffic, Sample) else [own]:
        tallies.append(tally(part.evidence, window.end, cut_sessions=cut))
        yield from traffic_tables(part).items()
    yield "tools", tools_table(own, add_up(tallies))
