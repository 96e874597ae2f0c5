"""The Collector health dashboard: whether toolpin itself keeps up."""

from grafana_foundation_sdk.builders import timeseries
from grafana_foundation_sdk.models.dashboard import Dashboard

from toolpin_dashboards.grafana import words
from toolpin_dashboards.grafana.fleet import analysis_age
from toolpin_dashboards.grafana.frame import Line, begin, finish
from toolpin_dashboards.grafana.panels import Column, Series, lines, number, rows
from toolpin_dashboards.grafana.promql import latest, rate, select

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
        _state(),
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
        _load(),
    )


def _added(counter: str, *matchers: str) -> str:
    return f"round(sum(increase({select(counter, *matchers)}[$__range])))"


def _headline() -> Line:
    def age(name: str) -> str:
        return f"time() - max({select(name)})"

    rejected = _added("ingest_records_total", 'outcome="rejected"')
    accepted = _added("ingest_records_total", 'outcome="accepted"')
    failed = _added("analysis_failures_total")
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


def _state() -> Line:
    writable = "No while commits fail, as on a full disk. Senders are then told to retry."
    valid = "No while changed settings are refused. The server then runs on the old ones."
    turned_away = "Records refused in the range because all max_agents places were taken."
    undelivered = "Destinations that the last weekly report has not reached. The reports page says more."
    failing, refused = f"sum({select('report_undelivered')})", _added("agent_limit_rejections_total")
    panels = [
        number("Store writable", writable, "none", f"min({select('store_writable')})", words=words.HEALTHY),
        number("Settings valid", valid, "none", f"min({select('settings_valid')})", words=words.HEALTHY),
        number("Over the agent limit", turned_away, "short", refused, warn_at=1),
        number("Reports undelivered", undelivered, "short", failing, warn_at=1, absent="None yet"),
    ]
    return 3, [(6, panel) for panel in panels]


def _load() -> Line:
    def chart(title: str, description: str, *series: tuple[str, str]) -> timeseries.Panel:
        each = (Series(f"{legend} on {{{{instance}}}}", select(name)) for legend, name in series)
        return lines(title, description, "none", *each, absent=NOT_SCRAPED).decimals(0)

    places = "New agents are refused once every place is taken by one that was active in the last day."
    analysed = "The agents in the last analysis, and those of them that had to be analysed afresh."
    queue = "Different analyses that are running or waiting. Pages and commands that ask for one wait behind them."
    unset = f'label_replace({latest("build_info", by="instance")}, "url", "-", "", "")'
    servers = rows(
        "Servers",
        "The versions that each server runs, its time between analyses, and the address that its alerts link to.",
        Column("Server", label="instance"),
        Column("Version"),
        Column("Python"),
        Column("DuckDB"),
        Column("Analyses every", latest("analysis_interval_seconds", by="instance"), unit="s"),
        Column("Links to", label="url"),
        labels_from=[
            f"{latest('build_info', by='instance, version, python, duckdb')}"
            f" * on (instance) group_left (url) ({latest('public_url_info', by='instance, url')}"
            f" or on (instance) {unset})"
        ],
        sort_by="Server",
        absent=NOT_SCRAPED,
    )
    return 8, [
        (5, chart("Places for agents", places, ("Taken", "agent_places_taken"), ("In all", "agent_places"))),
        (5, chart("Agents analysed", analysed, ("All", "agents"), ("Afresh", "analysis_changed_agents"))),
        (4, chart("Analyses waiting", queue, ("Waiting", "analysis_queue_depth"))),
        (10, servers),
    ]


def _ingest() -> timeseries.Panel:
    series = [
        Series(outcome.capitalize(), rate("ingest_records_total", f'outcome="{outcome}"', by="outcome"), color)
        for outcome, color in (("accepted", "green"), ("duplicate", "blue"), ("rejected", "red"))
    ]
    description = "Everything received, imports of old logs included. Duplicates are harmless: they change no count."
    return lines("Records a second", description, "short", *series, absent=NOT_SCRAPED)


def _by_server(title: str, description: str, unit: str, query: str) -> timeseries.Panel:
    return lines(title, description, unit, Series("{{instance}}", query), absent=NOT_SCRAPED)
