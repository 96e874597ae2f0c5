"""Some of a store's traffic, read one agent at a time for a question that the result does not answer."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from toolpin.progress import Report, working
from toolpin.run.workers import with_progress
from toolpin_analysis.cohorts import split_cohorts
from toolpin_analysis.counts.pace import Window, measure_pace
from toolpin_analysis.counts.tally import add_up, tally
from toolpin_analysis.link import link
from toolpin_analysis.model.check import Demand, Demands
from toolpin_analysis.model.evidence import Evidence
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.tables import SCHEMAS
from toolpin_analysis.plain_tables import Estimated, tools_table, traffic_tables
from toolpin_analysis.replay.forecast import forecast_for
from toolpin_analysis.searches.demand import demand_of
from toolpin_collector.rows import Sample, Traffic
from toolpin_collector.store.reading import Reader


@dataclass(frozen=True)
class Selection:
    reader: Reader
    policy: Policy
    window: Window
    agent: str | None  # None for all

    def demands(self) -> Demands:
        """What each cohort asks of its tool list."""
        demands: list[Demand | None] = []
        with working("Analysing") as report:
            for traffic in self._traffic(report):
                demands += self._demands_of(traffic)
        return Demands(cohorts=[each for each in demands if each])

    def write_tables(self, folder: Path) -> None:
        """The plain tables, as NAME.parquet. One with no rows is written too."""
        import pyarrow.parquet as pq

        with working("Making the tables") as report, ExitStack() as stack:
            files = {
                name: stack.enter_context(pq.ParquetWriter(folder / f"{name}.parquet", schema, compression="zstd"))
                for name, schema in SCHEMAS.items()
            }
            for traffic in self._traffic(report):
                own, tallies = self._estimated(traffic), []
                cut = traffic.cut_sessions if isinstance(traffic, Sample) else ()
                for part in map(self._estimated, traffic.parts) if isinstance(traffic, Sample) else [own]:
                    tallies.append(tally(part.evidence, self.window.end, cut_sessions=cut))
                    for name, table in traffic_tables(part).items():
                        files[name].write_table(table)
                files["tools"].write_table(tools_table(own, add_up(tallies)))

    def _demands_of(self, traffic: Traffic) -> Iterator[Demand | None]:
        policy = self.policy.for_agent(traffic.agent)
        for cohort in split_cohorts(self._link(traffic), policy):
            evidence = cohort.evidence
            weekly = None if isinstance(traffic, Sample) else measure_pace(evidence, self.window).weekly_sessions
            yield demand_of(evidence, forecast_for(evidence, policy), cohort.environment, weekly)

    def _estimated(self, traffic: Traffic) -> Estimated:
        return Estimated.of(self._link(traffic), self.policy.for_agent(traffic.agent))

    def _link(self, traffic: Traffic) -> Evidence:
        return link(traffic, self.policy.models)

    def _traffic(self, report: Report) -> Iterator[Traffic]:
        among = None if self.agent is None else {self.agent}
        traffic = self.reader.uncrowded().traffic(self.window.since or 0, self.window.until, among=among)
        extent = None if among else self.reader.extent()
        return with_progress(traffic, extent.agents, report) if extent else traffic
