"""The Agent dashboard: what searching costs one agent in time, and what it saves in context."""

from grafana_foundation_sdk.builders import bargauge, dashboard, stat, table, timeseries
from grafana_foundation_sdk.models.dashboard import Dashboard

from toolpin_dashboards.grafana import words
from toolpin_dashboards.grafana.changes import agent_lines, change_annotations
from toolpin_dashboards.grafana.experiments import experiment_lines
from toolpin_dashboards.grafana.fleet import traffic_origin
from toolpin_dashboards.grafana.frame import Line, begin, finish, variable
from toolpin_dashboards.grafana.panels import DATASOURCE, Axis, Column, Series, bars, lines, number, rows
from toolpin_dashboards.grafana.promql import (
    ONE_AGENT,
    advice_code,
    cohort_advice_code,
    difference,
    first_of,
    latest,
    quantile,
    rate,
    select,
)

STRATEGIES = {
    "current": ("Now", "purple"),
    "load_all": ("Load all", "blue"),
    "search": ("Search, no pins", "blue"),
}
RECENT = 'period="recent"'


def agent_dashboard() -> Dashboard:
    board = begin("agent", "Agent", "One agent's search time against its context, its pins and its cache.", "now-24h")
    board.with_variable(variable("team", "Team", select("agent_info")))
    board.with_variable(variable("agent", "Agent", select("agent_info", 'team=~"$team"'), many=False))
    for annotation in (*change_annotations(), *_annotations()):
        board.annotation(annotation)
    return finish(
        board,
        *_headline(),
        (10, [(16, _time_against_context()), (8, _pins())]),
        "Cohorts: each model and environment",
        (7, [(16, _cohorts()), (8, _cohort_pins())]),
        "Changes and savings",
        *agent_lines(),
        "Experiments",
        *experiment_lines(),
        "Strategies side by side",
        _strategies(),
        "Tools and searches",
        (12, [(10, _tools()), (6, _outcomes()), (8, _findings())]),
        "Cache and live traffic",
        (8, [(12, _cache()), (12, _tokens())]),
        (8, [(12, _requests()), (12, _latency())]),
    )


def _annotations() -> list[dashboard.AnnotationQuery]:
    info, pins = select("strategy_info", ONE_AGENT), select("pin_info", ONE_AGENT, 'setup="current"')
    before = f"{info} offset $__interval"

    def label_changed(label: str) -> str:
        return f"({info} unless on (instance, {label}) {before}) and on (instance) {before}"

    added = f"({pins} unless {pins} offset $__interval) and on (instance) {before}"
    dropped = f"({pins} offset $__interval unless {pins}) and on (instance) {info}"
    return [
        dashboard.AnnotationQuery().name(name).title_format(title).expr(query).icon_color(color).datasource(DATASOURCE)
        for name, title, query, color in (
            ("Strategy changed", "Now on {{current}}", label_changed("current"), "purple"),
            ("Advice changed", "Now advised: {{recommended}}", label_changed("recommended"), "orange"),
            ("Pin added", "Pinned {{name}}", added, "green"),
            ("Pin dropped", "Unpinned {{name}}", dropped, "blue"),
        )
    ]


def _headline() -> list[Line]:
    def strategy(title: str, description: str, label: str) -> stat.Panel:
        code = first_of(*(select("strategy_info", ONE_AGENT, f'{label}="{name}"') for name in words.STRATEGY))
        return number(title, description, "none", code, words=words.STRATEGY_BY_NUMBER)

    def saving(title: str, description: str, name: str, unit: str) -> stat.Panel:
        query = latest(f"weekly_saving_{name}", ONE_AGENT, 'bound="value"', by="basis")
        description += " A negative saving is a loss; a dash means that no change is advised or the figure is unknown."
        return number(title, description, unit, query, caption="{{basis}}", absent="-")

    advice = "A change is advised only when it beats the current setup at both ends of the 90% range."
    hold = "While advice is on hold it still shows, but raises no alert."
    ends = latest("hold_until_timestamp_seconds", ONE_AGENT) + " * 1000"
    what_to_do = [
        number("Advice", advice, "none", advice_code(ONE_AGENT), words=words.ADVICE),
        saving("Cost saved a week", "Billed dollars at list price.", "usd", "currencyUSD").decimals(2),
        saving("Wait saved a week", "Time spent on searches.", "search_seconds", "s").decimals(1),
        saving("Context saved a week", "Definition tokens summed over requests.", "context_tokens", "short"),
    ]
    state = [
        strategy("Strategy now", "The strategy that the latest traffic shows.", "current"),
        strategy("Vendor guidance", "The vendors' rule of thumb, which the advice may overrule.", "guidance"),
        number("Hold ends", hold, "dateTimeFromNow", ends, absent="Not on hold"),
        traffic_origin(),
    ]
    return [(3, [(6, panel) for panel in panels]) for panels in (what_to_do, state)]


def _time_against_context() -> timeseries.Panel:
    def saved(legend: str, strategy: str, dashed: bool) -> Series:
        everything, kept = (
            latest("strategy_definition_tokens", ONE_AGENT, f'strategy="{name}"', by="agent, basis")
            for name in ("load_all", strategy)
        )
        query = difference(everything, kept)
        return Series(
            legend + " ({{basis}})", query, "green", dashed, Axis("Tokens saved in a request", "right", "short")
        )

    def wait(legend: str, query: str, color: str, dashed: bool = False) -> Series:
        return Series(legend, query, color, dashed, Axis("Wait for one search"))

    return lines(
        "Search time against context saved",
        "Left: the wait for one search, live and as the median over the analysis window. Right: definition tokens kept "
        "out of a mean request, compared with loading every tool, over the analysis window. Markers show when an "
        "analysis first saw a change.",
        "s",
        wait("Search, live median", quantile(0.5, "search_duration_seconds", ONE_AGENT), "orange"),
        wait("Search, live 90th percentile", quantile(0.9, "search_duration_seconds", ONE_AGENT), "red"),
        wait(
            "Search, window median ({{basis}})", latest("search_median_seconds", ONE_AGENT, by="basis"), "orange", True
        ),
        saved("Context saved now", "current", dashed=False),
        saved("Context saved with best pins", "pinned", dashed=True),
        absent="Not analysed yet",
    )


def _pins() -> table.Panel:
    now, advised, candidate = (
        latest("pin_info", ONE_AGENT, f'setup="{setup}"', by="name, unit")
        for setup in ("current", "recommended", "candidate")
    )
    searching = select("strategy_info", ONE_AGENT, 'recommended="search"')
    cases = [f"{now} and {advised}", advised, f"{now} and on () {searching}", now, candidate]
    return rows(
        "Pins now and advised",
        "Keep and Drop are pinned now; Keep and Add are advised. A candidate is among the best pins but not advised: "
        "the verdict is not search, or the host pins only whole servers. At most 20 current pins are listed.",
        Column("Name"),
        Column("Kind", label="unit", width=70),
        Column("Advice", first_of(*cases, by="name, unit"), unit="none", words=words.PIN, width=125),
        sort_by="Advice",
        absent="No pins, now or advised",
    )


def _cohorts() -> table.Panel:
    by = "model, environment"

    def info(label: str, strategy: str) -> str:
        return select("cohort_info", ONE_AGENT, f'{label}="{strategy}"')

    def of_cohort(name: str, *matchers: str) -> str:
        return latest(f"cohort_{name}", ONE_AGENT, *matchers, by=by)

    advice = cohort_advice_code(ONE_AGENT, by=by)
    now = first_of(*(info("current", name) for name in words.STRATEGY), by=by)
    return rows(
        "Advice for each cohort",
        "Each model and environment has its own verdict. The other panels show the advice for the lead cohort: "
        "production first, then the largest bill.",
        Column("Model"),
        Column("Environment"),
        Column("Sessions", of_cohort("sessions"), unit="locale", width=100),
        Column("Now", now, unit="none", words=words.STRATEGY_BY_NUMBER, width=100),
        Column("Advice", advice, unit="none", words=words.ADVICE, width=150),
        Column("Saved per week", of_cohort("weekly_saving_usd", 'bound="value"'), unit="currencyUSD", decimals=2),
        sort_by="-Sessions",
        of_cohorts=True,
        absent="Not analysed yet",
    )


def _cohort_pins() -> table.Panel:
    return rows(
        "Pins advised for each cohort",
        "For the config, run toolpin config with --model and --environment.",
        Column("Model"),
        Column("Environment"),
        Column("Name"),
        labels_from=[latest("cohort_pin_info", ONE_AGENT, by="model, environment, name")],
        sort_by="Model",
        absent="No pins advised",
    )


def _strategies() -> Line:
    def compare(title: str, description: str, name: str, unit: str) -> bargauge.Panel:
        series = [
            Series(legend + " ({{basis}})", latest(name, ONE_AGENT, f'strategy="{strategy}"', by="basis"), color)
            for strategy, (legend, color) in STRATEGIES.items()
        ]
        best = latest(name, ONE_AGENT, 'strategy=~"pinned|servers"', by="strategy, basis")
        best = f'label_replace({best}, "strategy", "pins", "strategy", "pinned")'
        series.append(Series("Search, best {{strategy}} ({{basis}})", best, "blue"))
        return bars(title, f"{description} The agent's own sessions, replayed. Shorter is better.", unit, *series)

    context = "Tool definition tokens in a mean request."
    first = "The first prompt of the median session."
    cost = "Billed dollars for a mean session, at list price."
    wait = "Time that a mean session spends on searches."
    panels = [
        compare("Context tokens a request", context, "strategy_definition_tokens", "locale").decimals(0),
        compare("First prompt tokens", first, "strategy_first_prompt_tokens", "locale").decimals(0),
        compare("Cost a session", cost, "strategy_session_cost_usd", "currencyUSD").decimals(3),
        compare("Search wait a session", wait, "strategy_session_search_seconds", "suffix: s").decimals(1),
    ]
    return 8, [(6, panel) for panel in panels]


def _tools() -> table.Panel:
    reach = latest("tool_reach_ratio", ONE_AGENT, by="tool")
    return rows(
        "Most called tools",
        "The ten most called tools in the analysis window. Pins follow the share of sessions reached more than calls, "
        "because a deferred tool costs one search a session however often it is called.",
        Column("Tool"),
        Column("Calls", latest("tool_calls", ONE_AGENT, by="tool"), unit="locale", width=90),
        Column("Sessions reached", reach, unit="percentunit", decimals=0, width=150),
        sort_by="-Calls",
        absent="No tool calls",
    )


def _outcomes() -> bargauge.Panel:
    series = [
        Series(legend, latest("period_searches", ONE_AGENT, RECENT, f'outcome="{outcome}"'), color)
        for outcome, legend, color in (
            ("useful", "Found a tool that was called", "green"),
            ("unused", "Found nothing that was called", "orange"),
            ("empty", "Came back empty", "red"),
            ("unknown", "Not known", "gray"),
        )
    ]
    description = "Not known: the result is not in the log, or the session is still going and may yet use it."
    return bars("Searches in the last 24 hours", description, "locale", *series, absent="None seen")


def _findings() -> table.Panel:
    return rows(
        "Findings",
        "What else the last analysis noticed. The agent's page in toolpin explains each and says what to do.",
        Column("Finding", label="code"),
        Column("Count", latest("findings", ONE_AGENT, by="code"), unit="none", width=80),
        sort_by="Finding",
        absent="No findings",
    )


def _cache() -> timeseries.Panel:
    read, prompt = (rate("tokens_total", ONE_AGENT, kind) for kind in ('kind="cache_read"', 'kind!="output"'))
    panel = lines(
        "Cache hits",
        "The share of prompt tokens read from the provider's cache. Changing the loaded tools rewrites it once.",
        "percentunit",
        Series("Live", f"{read} / {prompt}", "green"),
        Series("Last 24 hours", latest("period_cache_hit_ratio", ONE_AGENT, RECENT), "blue"),
        Series("The 7 days before", latest("period_cache_hit_ratio", ONE_AGENT, 'period="baseline"'), "gray", True),
        absent="Cache reads are not reported",
    )
    return panel.min(0).max(1)


def _tokens() -> timeseries.Panel:
    series = Series("{{kind}}", rate("tokens_total", ONE_AGENT, by="kind") + " * 60")
    return lines("Tokens a minute", "Tokens that live requests reported, stacked.", "short", series, stacked=True)


def _requests() -> timeseries.Panel:
    def refused(kind: str) -> str:
        return rate("request_errors_total", ONE_AGENT, kind) + " * 60"

    return lines(
        "Requests a minute",
        "Live model requests, and those that the provider refused. Imported old logs are left out.",
        "short",
        Series("All", rate("requests_total", ONE_AGENT) + " * 60", "blue"),
        Series("Other errors", refused('kind="other"'), "orange"),
        Series("Tool search errors (400)", refused('kind!="other"'), "red"),
    )


def _latency() -> timeseries.Panel:
    return lines(
        "Request latency",
        "Live requests that succeeded. Measured, and interpolated between histogram buckets.",
        "s",
        Series("Median", quantile(0.5, "request_duration_seconds", ONE_AGENT), "blue"),
        Series("90th percentile", quantile(0.9, "request_duration_seconds", ONE_AGENT), "purple"),
    )
