"""From two sets of logs to their comparison."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from toolpin.progress import working
from toolpin.run.importing import import_logs
from toolpin.run.outcome_table import Row, as_whole_number
from toolpin.run.pipeline import temporary_store
from toolpin.settings import Settings
from toolpin_analysis import display
from toolpin_analysis.comparison.runs import Losses, compare_runs
from toolpin_analysis.link import link
from toolpin_analysis.model.comparison import Comparison
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.errors import UserError
from toolpin_collector.records import Record
from toolpin_collector.rows import Traffic, id_hash, to_rows


@dataclass(frozen=True)
class Run:
    arm: str
    path: str
    ingest: Ingest
    agents: dict[str, Traffic]

    def requests(self, agent: str) -> int:
        return int(pc.sum(pc.equal(self.agents[agent].rows["kind"], "request")).as_py() or 0)


def read_run(arm: str, path: str, listings: list[Batch], agent: str | None, settings: Settings) -> Run:
    """Into a store of its own, so that the two runs may share ids."""
    with temporary_store() as store:
        ingest = import_logs(store.writer.write, listings, [path], settings.read_options(agent, temporary_store=True))
        return Run(arm, path, ingest, {traffic.agent: traffic for traffic in store.reader.traffic()})


@working("Comparing")
def compare(runs: list[Run], outcomes: list[Row] | None, only: str | None, settings: Settings) -> Comparison:
    agents = _main_agents(runs, only)
    traffic = [run.agents[agent] for run, agent in zip(runs, agents, strict=True)]
    notes = list(_other_agents(runs, agents))
    unmatched: list[Row] = []
    if outcomes is not None:
        traffic, unmatched = _with_outcomes(runs, traffic, outcomes)
        if unmatched:
            rows = display.plural(len(unmatched), "row")
            notes.append(f"Left out: {rows} of outcomes for sessions in neither run, from {unmatched[0].where}.")
    name = " against ".join(Path(run.path).name or run.path for run in reversed(runs))
    policy = settings.for_agent(agents[0])
    unlogged = {row.session for row in unmatched if row.success is False and row.arm != "control"}
    losses = Losses(len(unlogged), sum(run.ingest.rejections for run in runs))
    found = compare_runs(name, link(traffic[0], policy.models), link(traffic[1], policy.models), policy, losses)
    return Comparison(agent=agents[0], experiment=msgspec.structs.replace(found, notes=[*found.notes, *notes]))


def _main_agents(runs: list[Run], only: str | None) -> list[str]:
    """The busiest that both have, or else each run's own. A subagent is never the main one beside its parent."""
    for run in runs:
        if not run.agents:
            raise UserError(f"There is no model request in {run.path}, the {run.arm}.")
        if only is not None and only not in run.agents:
            known = display.names(sorted(run.agents), 20)
            raise UserError(display.printable(f"The {run.arm} has no agent named {only}. It has {known}."))
    if only is not None:
        return [only, only]
    own = [[name for name in run.agents if name.rpartition("/")[0] not in run.agents] for run in runs]
    if shared := [name for name in own[0] if name in own[1]]:
        return [max(shared, key=lambda name: min(run.requests(name) for run in runs))] * 2
    return [max(names, key=run.requests) for run, names in zip(runs, own, strict=True)]


def _other_agents(runs: list[Run], agents: list[str]) -> Iterator[str]:
    for run, agent in zip(runs, agents, strict=True):
        if others := [name for name in run.agents if not f"{name}/".startswith(f"{agent}/")]:
            requests = display.plural(sum(map(run.requests, others)), "request")
            yield f"Left out of the {run.arm}, which is {agent}: {requests} of {display.names(others, 3)}."


def _with_outcomes(runs: list[Run], traffic: list[Traffic], rows: list[Row]) -> tuple[list[Traffic], list[Row]]:
    """Also gives the rows that are about no session of either run."""
    known = [{key for each in run.agents.values() for key in each.rows["session"].unique().to_pylist()} for run in runs]
    records: list[list[Record]] = [[], []]
    unmatched, now = [], time.time()
    for step, row in enumerate(rows):
        session = row.session if any(id_hash(row.session) in each for each in known) else as_whole_number(row.session)
        key = id_hash(session)
        sides = [side for side, run in enumerate(runs) if key in known[side] and row.arm in (None, run.arm)]
        if len(sides) > 1:
            raise UserError(
                f"{row.where}: both runs have this session. Add a column `arm` that says control or treatment."
            )
        if not sides:
            unmatched.append(row)
            continue
        record = Record(id=row.where, agent=traffic[sides[0]].agent, source="csv", kind="outcome", session=session)
        record.start, record.step, record.success, record.task = now, step, row.success, row.task
        records[sides[0]].append(record)
    if not any(records):
        raise UserError("No row of --outcomes names a session of these logs: `session` must be the logs' own id.")
    return [
        replace(each, rows=pa.concat_tables([each.rows, to_rows(own, now).cast(each.rows.schema)])) if own else each
        for each, own in zip(traffic, records, strict=True)
    ], unmatched
