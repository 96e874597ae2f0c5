"""The Collector health dashboard: whether toolpin itself keeps up."""

from grafana_foundation_sdk.builders import timeseries
from grafana_foundation_sdk.models.dashboard import Dashboard

from toolpin_dashboards.grafana.fleet import analysis_age
from toolpin_dashboards.grafana.frame import Line, begin, finish
from toolpin_dashboards.grafana.panels import Series, lines, number
from toolpin_dashboards.grafana.promql import rate, select

NOT_SCRAPED = "toolpin is not being scraped"


def collector_dashboard() -> Dashboard:
    board = begin("collector", "Collector health", "Ingest, the store and the analysis of each server.", "now-6h")
    ours = f"and on (job, instance) {select('start_timestamp_seconds')}"
    queue = "Batches waiting to be stored. A line that stays up means senders outrun the disk."
    store = "The DuckDB file and its write-ahead log. retention_days bounds it."
    analysis = "How long the last analysis took. It should stay well under analysis_minutes."
    memory = "Resident memory of the server, analysis included. Linux only."
    cores = "Cores kept busy by the server. Linux only."
    busy = f"rate(process_cpu_seconds_total[$__rate_interval]) {ours}"
    waiting = _by_server("Queue depth", queue, "none", select("ingest_queue_depth")).decimals(0).axis_soft_max(5)
    return finish(
        board,
        _headline(),
        (9, [(16, _ingest()), (8, waiting)]),
        (
            8,
            [
                (6, _by_server("Store size", store, "bytes", select("store_size_bytes"))),
                (6, _by_server("Analysis time", analysis, "s", select("analysis_duration_seconds"))),
                (6, _by_server("Memory", memory, "bytes", f"process_resident_memory_bytes {ours}")),
                (6, _by_server("CPU cores", cores, "none", busy)),
            ],
        ),
    )


def _headline() -> Line:
    def added(counter: str, *matchers: str) -> str:
        return f"round(sum(increase({select(counter, *matchers)}[$__range])))"

    def age(name: str) -> str:
        return f"time() - max({select(name)})"

    rejected = added("ingest_records_total", 'outcome="rejected"')
    accepted = added("ingest_records_total", 'outcome="accepted"')
    failed = added("analysis_failures_total")
    report, start = age("last_report_timestamp_seconds"), age("start_timestamp_seconds")
    panels = [
        number("Accepted", "New model requests stored in the chosen time range.", "short", accepted),
        number("Rejected", "Records refused in the range; the sender is told why.", "short", rejected, warn_at=1),
        number("Failed analyses", "Failures in the range. The server's log has the cause.", "short", failed, warn_at=1),
        analysis_age(),
        number("Age of report", "Time since the weekly report.", "s", report, warn_at=8 * 86_400, absent="None yet"),
        number("Uptime", "Time since the latest start of a server.", "s", start),
    ]
    return 3, [(4, panel) for panel in panels]


def _ingest() -> timeseries.Panel:
    series = [
        Series(outcome.capitalize(), rate("ingest_records_total", f'outcome="{outcome}"', by="outcome"), color)
        for outcome, color in (("accepted", "green"), ("duplicate", "blue"), ("rejected", "red"))
    ]
    description = "Everything received, imports of old logs included. Duplicates are harmless: they change no count."
    return lines("Records a second", description, "short", *series, absent=NOT_SCRAPED)


def _by_server(title: str, description: str, unit: str, query: str) -> timeseries.Panel:
    return lines(title, description, unit, Series("{{instance}}", query), absent=NOT_SCRAPED)
