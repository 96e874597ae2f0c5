"""Metrics about toolpin itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from platform import python_version

from prometheus_client import PROCESS_COLLECTOR, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily

_BUILD = {"version": version("toolpin"), "python": python_version(), "duckdb": version("duckdb")}


@dataclass(frozen=True, kw_only=True)
class Health:
    """The server's state at a scrape. Counts run from its start, and None leaves a series out."""

    accepted: int
    duplicates: int
    rejected: int
    queue_depth: int
    store_bytes: int | None
    analysis_interval_seconds: float | None
    analysis_seconds: float | None = None
    analysis_failures: int = 0
    undelivered_reports: int | None = None
    waiting_analyses: int | None = None
    analyzed_agents: int | None = None
    agent_places: int | None = None
    taken_agent_places: int | None = None
    agent_limit_rejections: int = 0
    store_writable: bool = True
    settings_valid: bool = True
    public_url: str | None = None


def service_families(health: Health, started_at: float, reported_at: float | None) -> Iterator[Metric]:
    records = CounterMetricFamily(
        "toolpin_ingest_records", "Records received, old logs included, by what became of them.", labels=["outcome"]
    )
    records.add_metric(["accepted"], health.accepted)
    records.add_metric(["duplicate"], health.duplicates)
    records.add_metric(["rejected"], health.rejected)
    yield records
    yield CounterMetricFamily("toolpin_analysis_failures", "Analyses that ended in an error.", health.analysis_failures)
    yield CounterMetricFamily(
        "toolpin_agent_limit_rejections", "Records rejected for want of a place.", health.agent_limit_rejections
    )
    yield InfoMetricFamily("toolpin_build", "The versions that are running.", _BUILD)
    if health.public_url:
        yield InfoMetricFamily("toolpin_public_url", "Where alerts link to.", {"url": health.public_url.rstrip("/")})
    for name, description, value in (
        ("agent_places", "The setting max_agents.", health.agent_places),
        ("agent_places_taken", "Agents that hold a place.", health.taken_agent_places),
        ("store_writable", "0 while commits fail.", health.store_writable),
        ("settings_valid", "0 while changed settings are refused, and the old ones kept.", health.settings_valid),
        ("analysis_queue_depth", "Different analyses that are running or waiting.", health.waiting_analyses),
        ("analysis_changed_agents", "Agents that the last analysis had to analyse afresh.", health.analyzed_agents),
        ("ingest_queue_depth", "Batches waiting to be stored.", health.queue_depth),
        ("store_size_bytes", "Size of the store on disk.", health.store_bytes),
        ("analysis_interval_seconds", "Time between scheduled analyses.", health.analysis_interval_seconds),
        ("analysis_duration_seconds", "Time that the last analysis took.", health.analysis_seconds),
        ("last_report_timestamp_seconds", "When the last weekly report was made.", reported_at),
        ("report_undelivered", "Destinations that the last report has failed to reach.", health.undelivered_reports),
        ("start_timestamp_seconds", "When the server started.", started_at),
    ):
        yield GaugeMetricFamily(f"toolpin_{name}", description, value)
    yield from PROCESS_COLLECTOR.collect()
