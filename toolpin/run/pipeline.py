"""From stored traffic to the result, one agent at a time."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import msgspec

from toolpin.progress import working
from toolpin.run.absent import older_agents, remembered_agents
from toolpin.run.catching_up import CatchUp, remembering
from toolpin.run.incremental import Incremental
from toolpin.run.journals import Journals
from toolpin.run.pooling import share_advice, under_aliases
from toolpin.run.selection import Selection
from toolpin.run.unmatched import unmatched_agents, unmatched_models, unmatched_teams, unmatched_tools
from toolpin.run.workers import Answer, Job, recommend_all, recommend_in_turn
from toolpin.settings import Settings
from toolpin_analysis.advice.whatif import compare
from toolpin_analysis.cohorts import Cohort, choose_cohort, fleet_for, search_records, split_cohorts, which_cohort
from toolpin_analysis.counts.pace import Window
from toolpin_analysis.crowd import counts_suffice
from toolpin_analysis.estimate.fleet import Fleet
from toolpin_analysis.link import link, may_hold_searches
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.evidence import Strategy
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.model.result import AgentResult, Result
from toolpin_analysis.ranking import rank
from toolpin_collector.batch import Batch, Ingest
from toolpin_collector.errors import UserError
from toolpin_collector.places import Projects
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.rows import Sample
from toolpin_collector.scratch import scratch_folder
from toolpin_collector.store import Store
from toolpin_collector.store.parts import ROWS_A_PART
from toolpin_collector.store.reading import Reader
from toolpin_collector.store.shortcuts import Shortcuts

_MOST_ROWS = 250_000  # of an agent that is analysed whole


def analyze_store(
    store: Store,
    settings: Settings,
    since: datetime | None = None,
    until: datetime | None = None,
    agent: str | None = None,
    previous: Result | None = None,
    incremental: Incremental | None = None,
    journals: Journals | None = None,
    remember: bool = False,
) -> Result:
    """With no `since`, the last `window_days`. With the setting `parquet`, those exports in place of the store.

    `incremental` is for the standing window of every agent, and gives the same result sooner.
    The result has the changes in `journals`, which are first brought up to date if it is to `remember`.
    """
    window, reader = _window(settings, since, until), _reader(store, settings)
    hour = None if since or until else _hour_of(window.now)
    job, projects = _with_projects(Job(settings.alone(), window, agent, _by_agent(previous), hour), reader)

    def answer() -> list[Answer]:
        own = replace(job, journals=journals.all() if journals else {})
        if settings.spark and settings.parquet and reader.shortcuts:
            from toolpin.run.spark import recommend_on_spark

            return recommend_on_spark(settings.spark, settings.parquet, own, projects, reader.shortcuts)
        return incremental.answers(reader, own) if incremental else _answers(reader, own)

    if journals and remember:
        standing = replace(job, window=_window(settings, None, None), hour=_hour_of(window.now))
        answers = remembering(journals, reader, standing, answer, keep=hour is not None)
    else:
        answers = answer()
    result = _finish(answers, reader, job, projects, incremental)
    if since is None and (extent := reader.extent()) and window.since and extent.first < window.since:
        first = datetime.fromtimestamp(extent.first, UTC).date()
        result.notes.append(f"This covers the last {settings.window_days} days. For older traffic add --since {first}.")
        result.older = older_agents(reader, settings, window.since, agent, journals.all() if journals else {})
    if agent is None and journals:
        result.remembered = remembered_agents(result, settings, journals.all(), window.end)
    if agent is None and result.agents:
        result.notes += unmatched_teams(settings)
    if settings.parquet:
        result.notes.append("This covers the Parquet exports. What was stored since the last export is left out.")
    return result


@working("Analysing")
def analyze_whole(
    store: Store, policy: Policy, previous: Result | None = None, journals: Journals | None = None
) -> Result:
    """`journals` gets every change, where the result has only the latest."""
    window, reader = (
        Window(time.time(), latest=store.reader.latest()),
        Reader(store.database, shortcuts=_shortcuts(policy)),
    )
    job, projects = _with_projects(Job(policy.alone(), window, None, _by_agent(previous)), reader)
    answers = _answers(reader, job)
    if journals:
        journals.save({answer.agent: answer.journal for answer in answers if answer.journal})
    return _finish(answers, reader, job, projects)


def remember_before(store: Store, settings: Settings, journals: Journals, before: datetime) -> None:
    """Finds the changes in any traffic from before that time that no analysis has examined, while it is still there."""
    reader, window = _reader(store, settings), Window(time.time(), before.timestamp())
    job, _ = _with_projects(Job(settings.alone(), window, None, {}), reader)
    with journals.lock:
        CatchUp(journals, reader, job).run()


def analyze_exchanges(
    entries: Iterable[dict[str, Any]], policy: Policy | None = None, previous: Result | None = None
) -> Result:
    from toolpin_collector.readers.exchange import read_entries  # an analysis of a store needs no reader

    with temporary_store() as store:
        ingest = write_batches(store.writer.write, read_entries(entries, ReadOptions(keep_queries=True)))
        result = analyze_whole(store, policy or Policy(), previous)
    result.ingest = ingest
    return result


def what_if(
    store: Store,
    settings: Settings,
    agent: str,
    strategy: Strategy,
    pins: list[str],
    since: datetime | None = None,
    model: str | None = None,
    environment: str | None = None,
    known_fleet: Fleet | None = None,
) -> WhatIf:
    """For the first cohort on that model and in that environment: with neither, the lead.

    An agent that has never searched borrows from those that have. With `known_fleet`, they are not read again.
    """
    reader, window = _reader(store, settings), _window(settings, since, None)
    projects = reader.projects()
    # An agent that has the name now, even one that is no coding client, comes before those that once had it.
    if (found := projects.named(agent)) and agent not in reader.last_seen_before(math.inf):
        if len(found) > 1:
            raise UserError(f"{agent} names several agents: choose one of {', '.join(found)}.")
        agent = found[0]
    policy = under_aliases(settings.alone(), projects.agents)
    cohorts: list[Cohort] = []
    fleet: Fleet = ()
    for traffic in reader.traffic(window.since or 0, None, agent, among=None if known_fleet is None else {agent}):
        own = split_cohorts(link(traffic, policy.models), policy.for_agent(traffic.agent))
        if traffic.agent == agent:
            cohorts = own
            if known_fleet and not (traffic.searches if isinstance(traffic, Sample) else may_hold_searches(traffic)):
                fleet = known_fleet
        else:
            fleet += search_records(own)
    if not cohorts:
        raise UserError(f"There is no traffic from {agent} in this period: check --agent, or give an earlier --since.")
    cohort = cohorts[choose_cohort([each.key for each in cohorts], agent, model, environment)]
    fleet = fleet_for(cohort, cohorts, fleet)
    answer = compare(cohort.evidence, policy.for_agent(agent), fleet, strategy != "load_all", pins)
    notes = [*answer.notes, which_cohort(*cohort.key)] if len(cohorts) > 1 else answer.notes
    return msgspec.structs.replace(answer, notes=notes, model=cohort.evidence.model, environment=cohort.environment)


def selection_of_store(store: Store, settings: Settings, since: datetime | None, agent: str | None) -> Selection:
    return Selection(_reader(store, settings), settings.alone(), _window(settings, since, None), agent)


def selection_of_whole(store: Store, settings: Settings, agent: str | None) -> Selection:
    window = Window(time.time(), latest=store.reader.latest())
    return Selection(Reader(store.database, shortcuts=_shortcuts(settings)), settings.alone(), window, agent)


def write_batches(write: Callable[[Batch], Ingest], batches: Iterable[Batch]) -> Ingest:
    """Each batch is written while the next is read."""
    total = Ingest()
    pending: Future[Ingest] | None = None
    with ThreadPoolExecutor(1) as writer:
        for batch in batches:
            if pending:
                total.add(pending.result())
            pending = writer.submit(write, batch)
    if pending:
        total.add(pending.result())
    return total


@contextmanager
def temporary_store() -> Iterator[Store]:
    with scratch_folder() as folder, Store(folder / "store.duckdb", temporary=True) as store:
        yield store


def _reader(store: Store, settings: Settings) -> Reader:
    # A collector lives under a memory limit, and nobody waits for its analyses.
    return Reader(
        store.database, settings.parquet, lean=store.serving and not settings.parquet, shortcuts=_shortcuts(settings)
    )


def _shortcuts(policy: Policy) -> Shortcuts:
    sample_rows = max(policy.max_replay_requests, ROWS_A_PART)
    return Shortcuts(partial(counts_suffice, policy), sample_rows, max(_MOST_ROWS, 2 * sample_rows))


def _with_projects(job: Job, reader: Reader) -> tuple[Job, Projects]:
    projects = reader.projects()
    related = projects.related(job.agent) if job.agent else frozenset()
    aliases = {agent: project.aliases for agent, project in projects.agents.items() if project.aliases}
    policy = under_aliases(job.policy, projects.agents)
    return replace(job, policy=policy, related=related - {job.agent}, aliases=aliases), projects


def _finish(
    answers: list[Answer], reader: Reader, job: Job, projects: Projects, incremental: Incremental | None = None
) -> Result:
    answers = share_advice(answers, projects.agents, reader, job, incremental.pools if incremental else {})
    result = _result(answers, job.window)
    result.agents = result.named(job.agent)
    stored = partial(_stored_names, reader, job.aliases.values())
    result.notes += unmatched_agents(job.policy, result.agents, stored, whole=job.agent is None)
    if job.agent is None and result.agents:
        result.notes += unmatched_models(job.policy, reader.models)
    result.notes += unmatched_tools(job.policy, result.agents)
    return result


def _answers(reader: Reader, job: Job) -> list[Answer]:
    since, until = job.window.since or 0, job.window.until
    if job.agent and job.related:
        traffic = reader.traffic(since, until, among={job.agent, *job.related, *reader.versions(since).searching})
    else:
        traffic = reader.traffic(since, until, job.agent)
    if reader.lean:
        return recommend_in_turn(traffic, job)
    extent = reader.extent()
    return recommend_all(traffic, job, extent.rows, extent.agents) if extent else []


def _stored_names(reader: Reader, aliases: Iterable[Iterable[str]]) -> list[str]:
    return [*reader.last_seen_before(math.inf), *(name for names in aliases for name in names)]


def _by_agent(result: Result | None) -> dict[str, AgentResult]:
    return {each.agent: each for each in result.agents} if result else {}


def _window(settings: Settings, since: datetime | None, until: datetime | None) -> Window:
    now = time.time()
    start = since or (until or datetime.fromtimestamp(_hour_of(now), UTC)) - timedelta(days=settings.window_days)
    return Window(now, start.timestamp(), until.timestamp() if until else None)


def _hour_of(moment: float) -> float:
    return moment - moment % 3600


def _result(answers: list[Answer], window: Window) -> Result:
    since, until = (None if at is None else datetime.fromtimestamp(at, UTC) for at in (window.since, window.until))
    agents = rank([answer.result for answer in answers if answer.result])
    set_aside = [f"{agent.agent}: {each.text}" for agent in agents for each in agent.set_aside]
    return Result(
        analyzed_at=datetime.fromtimestamp(int(window.now), UTC),
        since=since,
        until=until,
        notes=sorted(answer.failure for answer in answers if answer.failure) + set_aside,
        agents=agents,
    )
