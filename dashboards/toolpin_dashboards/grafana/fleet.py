"""The Fleet dashboard: who should change, ranked by gain."""

from grafana_foundation_sdk.builders import stat, table
from grafana_foundation_sdk.models.dashboard import Dashboard

from toolpin_dashboards.grafana import words
from toolpin_dashboards.grafana.changes import fleet_lines
from toolpin_dashboards.grafana.frame import Line, begin, finish, variable
from toolpin_dashboards.grafana.panels import Column, Series, lines, number, rows
from toolpin_dashboards.grafana.promql import advice_code, cohort_advice_code, latest, of_team, quantile, rate, select

AGENT_PAGE = (
    "/d/toolpin-agent?var-agent=${__value.raw:percentencode}"
    "&${datasource:queryparam}&${instance:queryparam}&${__url_time_range}"
)
AGENT = Column("Agent", link=AGENT_PAGE)
NOW = Column("Now", label="current", words=words.STRATEGY, width=85)


def fleet_dashboard() -> Dashboard:
    board = begin("fleet", "Fleet", "Which agents should switch strategy or change pins, and what it saves.", "now-24h")
    board.with_variable(variable("team", "Team", select("agent_info")))
    changes: list[Line] = [(8, [(24, _changes())]), (7, [(24, _cohort_changes())])]
    tables: list[Line] = [(7, [(14, _alerts()), (10, _holds())]), (11, [(24, _agents())])]
    return finish(board, _headline(), *changes, *fleet_lines(AGENT), *tables, _traffic())


def traffic_origin() -> stat.Panel:
    description = "Generated means the demo fleet: none of its figures come from real agents."
    return number("Traffic", description, "none", f"max({select('generated_traffic')})", words=words.TRAFFIC)


def analysis_age() -> stat.Panel:
    age = f"time() - min({select('last_analysis_timestamp_seconds')})"
    return number("Age of analysis", "Time since the advice was worked out.", "s", age, absent="None yet")


def _headline() -> Line:
    def total(title: str, description: str, expression: str, warn_at: int | None = None) -> stat.Panel:
        return number(title, description, "none", f"sum({of_team(expression)})", warn_at=warn_at, absent="No agents")

    switch = "Agents for which the other strategy wins at both ends of the 90% range, those on hold included."
    pins = "Agents that should stay on tool search with other pins, those on hold included."
    unknown = "Agents with too few sessions, or too little in their logs, for a verdict."
    panels = [
        total("Should switch", switch, latest("switch_recommended"), warn_at=1),
        total("Should change pins", pins, latest("pin_change_recommended"), warn_at=1),
        total("Too little data", unknown, f"({advice_code()}) == bool 3"),
        total("Agents", "Agents with traffic in the analysis window.", latest("agent_info")),
        analysis_age(),
        traffic_origin(),
    ]
    return 3, [(4, panel) for panel in panels]


def _advised(expression: str) -> str:
    return f"{of_team(expression)} and on (agent) {select('gain_rank')}"


def _saving(title: str, name: str, unit: str, decimals: int) -> list[Column]:
    """A saving and its basis. The label is renamed because each saving has a basis of its own."""
    metric = select(f"weekly_saving_{name}", 'bound="value"')
    value = f'max by (agent, {name}) (label_replace({metric}, "{name}", "$1", "basis", "(.*)"))'
    return [
        Column(f"{title} saved", _advised(value), unit=unit, decimals=decimals, width=70 + 7 * len(title)),
        Column(f"{title} basis", label=name, words=words.BASIS, width=70 + 7 * len(title)),
    ]


def _changes() -> table.Panel:
    cost, cost_basis = _saving("Cost", "usd", "currencyUSD", 2)
    low, high = (_advised(latest("weekly_saving_usd", f'bound="{bound}"')) for bound in ("low", "high"))
    return rows(
        "What to change, and what it saves in a week",
        "The largest gain first. Gain weighs cost, waiting and context by your settings; the three are shown apart, "
        "and a negative saving is a loss. Cost is billed dollars at list price, with its 90% range. Wait is time spent "
        "on searches. Context is definition tokens summed over requests. A dash means unknown.",
        Column("#", _advised(latest("gain_rank")), unit="none", width=50),
        AGENT,
        Column("Team", width=125),
        Column("Advice", _advised(advice_code()), unit="none", words=words.ADVICE, width=140),
        Column("Hold ends", _advised(_hold_end("agent")), unit="dateTimeFromNow", width=105),
        cost,
        Column("Low", low, unit="currencyUSD", decimals=2, width=85),
        Column("High", high, unit="currencyUSD", decimals=2, width=85),
        cost_basis,
        *_saving("Wait", "search_seconds", "s", 1),
        *_saving("Context", "context_tokens", "short", 1),
        labels_from=[_advised(latest("agent_info", by="agent, team"))],
        sort_by="#",
        absent="No change is advised for a lead cohort",
    )


def _cohort_changes() -> table.Panel:
    by = "agent, model, environment"

    def advised(expression: str) -> str:
        return f"{of_team(expression)} and on ({by}) {select('cohort_change_recommended')} == 1"

    def saving(title: str, bound: str) -> Column:
        query = latest("cohort_weekly_saving_usd", f'bound="{bound}"', by=f"{by}, basis")
        return Column(title, advised(query), unit="currencyUSD", decimals=2, width=110)

    return rows(
        "Changes by model and environment",
        "Every cohort with an advised change, the largest gain first, and the billed dollars that it saves in a "
        "week, with the 90% range. The other panels speak for each agent's lead cohort alone.",
        AGENT,
        Column("Model"),
        Column("Environment"),
        Column("Advice", advised(cohort_advice_code(by=by)), unit="none", words=words.ADVICE, width=140),
        saving("Cost saved", "value"),
        saving("Low", "low"),
        saving("High", "high"),
        Column("Cost basis", label="basis", words=words.BASIS, width=110),
        Column("#", advised(latest("cohort_gain_rank", by=by)), unit="none", width=50),
        sort_by="#",
        absent="No change is advised",
        of_cohorts=True,
    )


def _hold_end(by: str) -> str:
    return latest("hold_until_timestamp_seconds", by=by) + " * 1000"


def _alerts() -> table.Panel:
    alerts = 'ALERTS{alertname=~"Toolpin.*", instance=~"$instance", team=~"$team"}'
    return rows(
        "Alerts",
        "toolpin's alert rules that fire in Prometheus, or will if their condition lasts (pending).",
        Column("Alert", label="alertname"),
        Column("Agent", link=AGENT_PAGE),
        Column("Team"),
        Column("State", label="alertstate", words=words.ALERT_STATE, width=90),
        labels_from=[f"max by (alertname, agent, team, alertstate) ({alerts})"],
        sort_by="State",
        absent="No alerts",
    )


def _holds() -> table.Panel:
    return rows(
        "Advice on hold",
        "Agents with hold_until in their settings. Their advice still shows, but raises no alert.",
        Column("Agent", link=AGENT_PAGE, width=160),
        Column("Ends", of_team(_hold_end("agent, reason")), unit="dateTimeFromNow", width=105),
        Column("Reason"),
        sort_by="Ends",
        absent="Nothing is on hold",
    )


def _agents() -> table.Panel:
    tools = f"sum by (agent) ({latest('catalog_tools', by='agent, state')})"
    context = latest("strategy_definition_tokens", 'strategy="current"', by="agent, basis")
    cache = latest("period_cache_hit_ratio", 'period="recent"')
    return rows(
        "All agents",
        "Sessions and context (tool definition tokens in a mean request) cover the analysis window; cache hits cover "
        "the last 24 hours. Guidance is the vendors' rule of thumb, which the advice may overrule.",
        AGENT,
        Column("Team", width=125),
        Column("Model"),
        NOW,
        Column("Advice", of_team(advice_code()), unit="none", words=words.ADVICE, width=140),
        Column("Guidance", words=words.STRATEGY, width=100),
        Column("Sessions", of_team(latest("sessions")), unit="locale", width=95),
        Column("Tools", of_team(tools), unit="locale", width=75),
        Column("Context tokens", of_team(context), unit="locale", decimals=0, width=135),
        Column("Context basis", label="basis", words=words.BASIS, width=120),
        Column("Cache hits", of_team(cache), unit="percentunit", decimals=0, width=105),
        labels_from=[
            of_team(latest("agent_info", by="agent, team, model")),
            of_team(latest("strategy_info", by="agent, current, guidance")),
        ],
        sort_by="Advice",
        absent="No agent has been analysed yet",
    )


def _traffic() -> Line:
    busiest = f"topk(10, {of_team(rate('requests_total'))}) * 60"
    slowest = f"topk(10, {of_team(quantile(0.9, 'search_duration_seconds') + ' > 0')})"
    requests = "Live model requests of the ten busiest agents. Imported old logs are left out."
    waits = "The ten agents with the slowest live searches. Measured, and interpolated between histogram buckets."
    return 9, [
        (12, lines("Requests a minute", requests, "short", Series("{{agent}}", busiest))),
        (12, lines("Wait for one search, 90th percentile", waits, "s", Series("{{agent}}", slowest))),
    ]
