"""The generated fleet, taken through the real readers, store, analysis and server."""

import time
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from toolpin.backend.history import History
from toolpin.backend.local import LocalBackend
from toolpin.demo.fleet import ADVICE_TAKEN, TEAMS, demo_agents, fleet_exchanges, live_exchanges
from toolpin.progress import working
from toolpin.rollouts.ledger import Ledger
from toolpin.rollouts.rollout import StartRequest
from toolpin.rollouts.starting import new_rollout
from toolpin.run import pipeline
from toolpin.settings import Settings
from toolpin_analysis.model.policy import AgentPolicy
from toolpin_analysis.model.result import Result
from toolpin_collector.batch import Ingest
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.scratch import scratch_folder
from toolpin_collector.store import Store

if TYPE_CHECKING:
    from toolpin.server.service import Service

_OPTIONS = ReadOptions(keep_queries=True)
_LIVE_SECONDS = 10
_ON_HOLD = "invoice-processor"
_SUCCESS_DROP = 10  # points: ruling out the default of 5 takes more sessions than the demo has


@working("Running the demo")
def analyze_fleet(settings: Settings, with_week_before: bool) -> tuple[Result, Result | None]:
    now, settings = datetime.now(UTC), _for_the_fleet(settings)
    with pipeline.temporary_store() as store:
        ingest = _import_fleet(store, now)
        start_experiments(store, now)
        backend = LocalBackend(store, settings)
        ledger = backend.ledger

        def as_of(until: datetime | None) -> Settings:
            return settings.model_copy(update={"experiments": ledger.designs(until)})

        week_ago = now - timedelta(weeks=1)
        advised = _advice_that_was_taken(store, settings, now)
        earlier = None
        if with_week_before:
            earlier = pipeline.analyze_store(store, as_of(week_ago), until=week_ago, previous=advised)
        for rollout in ledger.live():
            backend.experiments.review(backend.analyze_trial(rollout.agent, rollout.read_from))
        result = pipeline.analyze_whole(store, as_of(None), earlier or advised)
    result.ingest, result.generated = ingest, True
    return result, earlier


def serve_fleet(settings: Settings) -> None:
    from toolpin.server.process import serve

    def start_traffic(service: "Service") -> None:
        def send() -> None:
            fresh = live_exchanges(datetime.now(UTC), seed=int(time.time()))
            pipeline.write_batches(service.write, read_entries(fresh, _OPTIONS))

        send()
        service.scheduler.add_job(send, "interval", seconds=_LIVE_SECONDS)

    with scratch_folder() as folder:
        db = folder / "demo.duckdb"
        with Store(db) as store:
            now = datetime.now(UTC)
            _import_fleet(store, now)
            start_experiments(store, now)
            History(store.documents).save(_advice_that_was_taken(store, _for_the_fleet(settings), now))
        live = _for_the_fleet(settings).model_copy(update={"db": db, "analysis_minutes": 1, "keep_queries": True})
        serve(live, generated=True, on_start=start_traffic)


@working("Generating traffic")
def _import_fleet(store: Store, now: datetime) -> Ingest:
    return pipeline.write_batches(store.writer.write, read_entries(fleet_exchanges(now), _OPTIONS))


def _advice_that_was_taken(store: Store, settings: Settings, now: datetime) -> Result:
    """What toolpin said just before that agent changed. The next analysis sees from it that the advice was taken."""
    until = now - timedelta(days=ADVICE_TAKEN.days_ago, hours=1)
    return pipeline.analyze_store(store, settings, until=until, agent=ADVICE_TAKEN.agent)


def start_experiments(store: Store, now: datetime) -> None:
    """Each is dated from when its traffic begins. The first analysis then stops the harmful one."""
    ledger = Ledger(store.documents)
    for agent in demo_agents():
        if trial := agent.trial:
            request = StartRequest(agent.workload.agent, 1 / trial.every, trial.name, pins=trial.pins)
            ledger.save(new_rollout(request, None, [], now - timedelta(days=trial.days)))


def _for_the_fleet(settings: Settings) -> Settings:
    """The user's real agents, exports and report recipients have no part in a demo."""
    agents = {agent: AgentPolicy(team=team, max_success_drop=_SUCCESS_DROP) for agent, team in TEAMS.items()}
    until = datetime.now(UTC).date() + timedelta(days=10)
    agents[_ON_HOLD] = AgentPolicy(team=TEAMS[_ON_HOLD], hold_until=until, hold_reason="Change freeze for the audit.")
    return settings.model_copy(
        update={"agents": agents, "experiments": [], "parquet": [], "report_to": [], "team_report_to": {}}
    )
