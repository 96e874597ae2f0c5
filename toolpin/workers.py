"""Running the analysis agent by agent: here, or for a large fleet in a few worker processes."""

import os
import traceback
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from toolpin_analysis.cohorts import search_records, split_cohorts
from toolpin_analysis.counts.pace import Window
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.link import link, may_hold_searches
from toolpin_analysis.policy import Policy
from toolpin_analysis.recommend import recommend
from toolpin_analysis.result import AgentResult
from toolpin_collector.rows import Traffic

_ROWS_WORTH_PROCESSES = 200_000  # below this, starting them takes longer than they save
_MOST_PROCESSES = 4


class Answer(Struct):
    agent: str
    result: AgentResult | None  # None for an agent that was read only as a peer
    searches: Fleet
    failure: str | None = None


@dataclass(frozen=True)
class Job:
    policy: Policy
    window: Window
    agent: str | None  # the only one wanted
    previous: dict[str, AgentResult]
    # The start of this hour, for the standing window. An agent is judged as of then, or of its last traffic if that
    # came later, so that its answer stays the same until more traffic arrives or the hour ends.
    hour: float | None = None
    related: frozenset[str] = frozenset()  # wanted with `agent`, since its advice may be theirs too

    def answer(self, traffic: Traffic, fleet: Fleet) -> Answer:
        """`fleet` is what the agents that search show, and is empty for one of them."""
        try:
            return self._answer(traffic, fleet)
        except Exception as error:  # one agent's odd traffic must not cost the others their verdicts
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
            return Answer(traffic.agent, None, (), f"{traffic.agent} could not be analysed ({fault}). This is a bug.")

    def _answer(self, traffic: Traffic, fleet: Fleet) -> Answer:
        name, evidence = traffic.agent, link(traffic)
        cohorts, previous = split_cohorts(evidence, self.policy.for_agent(name)), self.previous.get(name)
        wanted = self.agent in (None, name) or name in self.related
        result = (
            recommend(evidence, self.policy, fleet, previous, self._window_of(traffic), cohorts) if wanted else None
        )
        return Answer(name, result, search_records(cohorts) if may_hold_searches(traffic) else ())

    def _window_of(self, traffic: Traffic) -> Window:
        if self.hour is None:
            return self.window
        return replace(self.window, now=max(self.hour, pc.max(traffic.rows["imported"]).as_py()))


def fleet_of(answers: Iterable[Answer]) -> Fleet:
    return tuple(each for answer in sorted(answers, key=lambda answer: answer.agent) for each in answer.searches)


def recommend_all(traffic: Iterable[Traffic], job: Job, rows: int) -> list[Answer]:
    """`traffic` must bring the agents that search first. Each worker holds one agent, and one more waits."""
    workers = min(os.cpu_count() or 1, _MOST_PROCESSES) if rows >= _ROWS_WORTH_PROCESSES and job.agent is None else 1
    futures: list[Future[Answer]] = []
    fleet: Fleet | None = None
    with _executor(workers) as executor:
        for own in traffic:
            if fleet is None and not may_hold_searches(own):
                fleet = fleet_of(future.result() for future in futures)
            if len(busy := [future for future in futures if not future.done()]) > workers:
                wait(busy, return_when=FIRST_COMPLETED)
            previous = {own.agent: job.previous[own.agent]} if own.agent in job.previous else {}
            futures.append(executor.submit(replace(job, previous=previous).answer, own, fleet or ()))
    return [future.result() for future in futures]


def recommend_in_turn(traffic: Iterable[Traffic], job: Job, others: Iterable[Answer] = ()) -> list[Answer]:
    """The same answers in the least memory: no worker, and no agent waits. `others` are known already."""
    answers: list[Answer] = []
    fleet: Fleet | None = None
    for own in traffic:
        if fleet is None and not may_hold_searches(own):
            fleet = fleet_of([*others, *answers])
        answers.append(job.answer(own, fleet or ()))
        del own
        pa.system_memory_pool().release_unused()  # the allocator would keep what the largest agent needed
    return answers


def _executor(workers: int) -> Executor:
    # Forking a process that has DuckDB's threads can deadlock.
    return ProcessPoolExecutor(workers, get_context("spawn")) if workers > 1 else ThreadPoolExecutor(1)
