"""Running the analysis agent by agent: here, or for a large fleet in a few worker processes."""

import os
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct, structs

from toolpin.progress import Report, working
from toolpin.run.worker_pool import worker_pool
from toolpin_analysis.cohorts import search_records, split_cohorts
from toolpin_analysis.counts.pace import Window
from toolpin_analysis.crowd import count_crowd
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.following import follow_changes, with_remembered
from toolpin_analysis.link import link, may_hold_searches
from toolpin_analysis.model.changes import NEVER_SEEN, Journal
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult
from toolpin_analysis.recommend import recommend
from toolpin_analysis.sampled import Census, PartCounts, count_part
from toolpin_collector.rows import Crowd, Sample, Traffic

_ROWS_WORTH_PROCESSES = 200_000  # below this, starting them takes longer than they save
_MOST_PROCESSES = 4
_Result = TypeVar("_Result")


class Answer(Struct):
    agent: str
    result: AgentResult | None  # None for an agent that was read only as a peer
    searches: Fleet
    failure: str | None = None
    journal: Journal | None = None  # brought up to date; None where the traffic was not searched for changes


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
    aliases: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by agent, the other names that find it
    journals: Mapping[str, Journal] = field(default_factory=dict)
    only_changes: bool = False  # the journals are wanted, and no result

    def answer(self, traffic: Traffic, fleet: Fleet, parts: Sequence[PartCounts | Answer] = ()) -> Answer:
        """`fleet` is what the agents that search show, and is empty for one of them. With `parts`, it is a sample."""
        if failed := [part for part in parts if isinstance(part, Answer)]:
            return failed[0]
        try:
            return self._answer(traffic, fleet, [part for part in parts if isinstance(part, PartCounts)])
        except Exception as error:
            return _failure(traffic.agent, error)

    def answers(self, traffic: Traffic, fleet: Fleet, parts: Sequence[PartCounts | Answer] = ()) -> list[Answer]:
        if not isinstance(traffic, Crowd):
            return [self.answer(traffic, fleet, parts)]
        rows, counted = traffic.rows, {}
        latest = rows.select(["agent", "imported"]).group_by("agent").aggregate([("imported", "max")]).to_pylist()
        windows = {each["agent"]: self._window_at(each["imported_max"]) for each in latest}
        with suppress(Exception):  # the agent at fault is then named below
            counted = {result.agent: result for result in count_crowd(traffic, self.policy, windows)}

        def alone(name: str) -> Answer:
            own = replace(traffic, agent=name, rows=rows.filter(pc.equal(rows["agent"], name)))
            return structs.replace(self.answer(own, ()), searches=())

        for name in counted.keys() & self.journals.keys():
            counted[name] = with_remembered(counted[name], self.journals[name], windows[name].end)
        return [Answer(name, counted[name], ()) if name in counted else alone(name) for name in windows]

    def count(self, part: Traffic, last_import: float, cut_sessions: Sequence[int]) -> PartCounts | Answer:
        try:
            return count_part(link(part, self.policy.models), self._window_at(last_import).end, cut_sessions)
        except Exception as error:
            return _failure(part.agent, error)

    def about(self, agents: set[str]) -> "Job":
        """The job with only these agents' history, since each worker is sent a copy."""
        previous = {name: self.previous[name] for name in agents & self.previous.keys()}
        journals = {name: self.journals[name] for name in agents & self.journals.keys()}
        return replace(self, previous=previous, journals=journals)

    def wants(self, agent: str) -> bool:
        return self.agent in (None, agent) or agent in self.related

    def _answer(self, traffic: Traffic, fleet: Fleet, parts: list[PartCounts]) -> Answer:
        name, evidence = traffic.agent, link(traffic, self.policy.models)
        last_import = traffic.last_import if isinstance(traffic, Sample) else pc.max(traffic.rows["imported"]).as_py()
        window, previous, census = self._window_at(last_import), self.previous.get(name), Census(parts)
        journal = self.journals.get(name, NEVER_SEEN)
        follow = partial(follow_changes, evidence, self.policy, fleet, previous, window, journal, census)
        if self.only_changes:
            return Answer(name, None, (), journal=follow().journal)
        cohorts = split_cohorts(evidence, self.policy.for_agent(name))
        searches = search_records(cohorts) if may_hold_searches(traffic) else ()
        if not self.wants(name):
            return Answer(name, None, searches)
        if isinstance(traffic, Sample) and traffic.experiment:
            census = Census(parts, link(traffic.experiment, self.policy.models), traffic.experiment_is_whole)
        followed, aliases = follow(), self.aliases.get(name, ())
        result = recommend(evidence, self.policy, fleet, previous, window, cohorts, census, aliases, followed)
        return Answer(name, result, searches, journal=followed.journal)

    def _window_at(self, last_import: float) -> Window:
        return self.window if self.hour is None else replace(self.window, now=max(self.hour, last_import))


def _failure(agent: str, error: Exception) -> Answer:
    """One agent's odd traffic must not cost the others their verdicts."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    fault = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    return Answer(agent, None, (), f"{agent} could not be analysed ({fault}). This is a bug.")


def fleet_of(answers: Iterable[Answer]) -> Fleet:
    return tuple(each for answer in sorted(answers, key=lambda answer: answer.agent) for each in answer.searches)


def recommend_all(traffic: Iterable[Traffic], job: Job, rows: int, agents: int) -> list[Answer]:
    """Each worker holds one agent, and one more waits."""
    workers = workers_for(rows, agents) if job.agent is None else 1
    with worker_pool(workers) if workers > 1 else ThreadPoolExecutor(1) as executor, working("Analysing") as report:
        return _recommend(with_progress(traffic, agents, report), job, executor, workers)


def workers_for(rows: int, agents: int) -> int:
    return min(os.cpu_count() or 1, _MOST_PROCESSES, agents) if rows >= _ROWS_WORTH_PROCESSES else 1


def map_agents(
    task: Callable[[Traffic], Iterable[_Result]], traffic: Iterable[Traffic], workers: int
) -> Iterator[_Result]:
    """All that `task` gives for each agent. One that comes in parts stays here, as a worker cannot read them."""
    pending: deque[Future[list[_Result]]] = deque()
    with worker_pool(workers) if workers > 1 else nullcontext() as pool:
        for own in traffic:
            if pool is None or isinstance(own, Sample):
                yield from task(own)
            else:
                pending.append(pool.submit(_listed, task, own))
            del own
            if len(pending) > workers:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()


def _listed(task: Callable[[Traffic], Iterable[_Result]], traffic: Traffic) -> list[_Result]:
    return list(task(traffic))


def with_progress(traffic: Iterable[Traffic], agents: int, report: Report) -> Iterator[Traffic]:
    done = 0
    for own in traffic:
        yield own
        done += len(own.rows["agent"].unique()) if isinstance(own, Crowd) else 1
        if done < agents:  # the last has only been handed over
            report(done, agents)
        del own


def recommend_in_turn(traffic: Iterable[Traffic], job: Job, others: Iterable[Answer] = ()) -> list[Answer]:
    """The same answers in the least memory: no worker, and no agent waits. `others` are known already."""
    return _recommend(traffic, job, _AtOnce(), 1, others)


def _recommend(
    traffic: Iterable[Traffic], job: Job, executor: Executor, workers: int, others: Iterable[Answer] = ()
) -> list[Answer]:
    """`traffic` must bring the agents that search first."""
    futures: list[Future[list[Answer]]] = []
    busy: set[Future[Any]] = set()
    fleet: Fleet | None = None

    def submit(task: Callable[..., _Result], *arguments: object) -> Future[_Result]:
        if len(busy) > workers:
            busy.difference_update(wait(busy, return_when=FIRST_COMPLETED).done)
        busy.add(future := executor.submit(task, *arguments))
        return future

    def answers() -> list[Answer]:
        return [answer for future in futures for answer in future.result()]

    for own in traffic:
        if fleet is None and not (own.searches if isinstance(own, Sample) else may_hold_searches(own)):
            fleet = fleet_of([*others, *answers()])
        task = job.about(set(own.rows["agent"].unique().to_pylist()) if isinstance(own, Crowd) else {own.agent})
        parts = []
        if isinstance(own, Sample):
            wanted = own.parts if job.wants(own.agent) else ()
            parts = [submit(task.count, part, own.last_import, own.cut_sessions) for part in wanted]
            own = replace(own, parts=iter(()))  # a worker cannot be sent the reader
        futures.append(submit(task.answers, own, fleet or (), [part.result() for part in parts]))
        del own
    return answers()


class _AtOnce(Executor):
    def submit(self, task: Callable[..., _Result], /, *arguments: Any, **options: Any) -> Future[_Result]:
        future: Future[_Result] = Future()
        future.set_result(task(*arguments, **options))
        pa.system_memory_pool().release_unused()  # the allocator would keep what the largest agent needed
        return future
