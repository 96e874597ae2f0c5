"""The panels and annotations on changes, and on what they have saved so far."""

from grafana_foundation_sdk.builders import dashboard, table

from toolpin_dashboards.grafana import words
from toolpin_dashboards.grafana.frame import Line, Sized
from toolpin_dashboards.grafana.panels import DATASOURCE, Column, Series, lines, number, rows
from toolpin_dashboards.grafana.promql import ONE_AGENT, latest, of_team, select

_VALUE = 'bound="value"'
_EACH = "agent, model, environment, change"
_SAVED = "Billed dollars that changes of setup have saved so far, less what they lost."
_SHARE = "The saving as a share of what the bill would have been without those changes."


def change_annotations() -> list[dashboard.AnnotationQuery]:
    """Each stands at the moment of its change, however much later an analysis found it."""
    moments = latest("change_timestamp_seconds", ONE_AGENT, by=f"{_EACH}, what")
    worse = select("change_info", ONE_AGENT, 'status="worse"')
    return [
        dashboard.AnnotationQuery()
        .name(name)
        .title_format("{{what}}")
        .text_format("{{model}} {{environment}}")
        .expr(f"({moments} {operator} on ({_EACH}) {worse}) * 1000")
        .use_value_for_time(True)
        .icon_color(color)
        .datasource(DATASOURCE)
        for name, operator, color in (("Changes", "unless", "text"), ("Changes for the worse", "and", "red"))
    ]


def agent_lines() -> list[Line]:
    saved, bill = latest("saved_usd", ONE_AGENT, _VALUE), latest("bill_usd", ONE_AGENT)
    return [_totals(saved, bill), (8, [(24, _changes([ONE_AGENT], Column("Agent")))]), _by_cohort()]


def fleet_lines(agent: Column) -> list[Line]:
    """The fleet's series has no team, so it matches only when all are chosen. Otherwise the teams are added up."""

    def total(name: str, *matchers: str) -> str:
        chosen = (*matchers, 'team=~"$team"')
        return " or ".join(f"sum({latest(f'{whose}_{name}', *chosen, by='team')})" for whose in ("fleet", "team"))

    tables: list[Line] = [(6, [(24, _savings(agent))]), (8, [(24, _changes([], agent))])]
    return [_totals(total("saved_usd", _VALUE), total("bill_usd")), *tables]


def _totals(saved: str, bill: str) -> Line:
    billed = "All that was spent since the first traffic that toolpin analysed."
    panels = [
        number("Saved so far", _SAVED, "currencyUSD", saved, absent="No change of setup yet").decimals(2),
        number("Billed so far", billed, "currencyUSD", bill).decimals(2),
        number("Share of the bill saved", _SHARE, "percentunit", _share(saved, bill), absent="-").decimals(0),
    ]
    return 3, [(8, panel) for panel in panels]


def _share(saved: str, bill: str) -> str:
    return f"({saved}) / (({saved}) + ({bill}))"


def _savings(agent: Column) -> table.Panel:
    saved = of_team(latest("saved_usd", _VALUE))
    bill = f"{latest('bill_usd')} and on (agent) ({saved})"
    return rows(
        "Saved so far, by agent",
        f"{_SAVED} {_SHARE}",
        agent,
        Column("Saved", saved, unit="currencyUSD", decimals=2, width=100),
        Column("Billed", bill, unit="currencyUSD", decimals=2, width=100),
        Column("Share", _share(saved, bill), unit="percentunit", decimals=0, width=80),
        sort_by="-Saved",
        absent="No change of setup has been judged",
    )


def _changes(matchers: list[str], agent: Column) -> table.Panel:
    def of_each(name: str, more: str = "") -> str:
        return of_team(latest(f"change_{name}", *matchers, by=_EACH + more))

    return rows(
        "Changes",
        "The latest changes of setup, model, release and tools, each judged against the sessions just before it.",
        Column(
            "When", f"({of_each('timestamp_seconds', ', what')}) * 1000", unit="dateTimeAsLocalNoDateIfToday", width=170
        ),
        agent,
        Column("Model"),
        Column("Environment", width=120),
        Column("What"),
        Column("Status", words=words.CHANGE_STATUS, width=130),
        Column("Id", label="change", width=150),
        labels_from=[of_each("info", ", status")],
        sort_by="-When",
        absent="No changes",
        of_cohorts=True,
    )


def _by_cohort() -> Line:
    def chart(title: str, name: str, unit: str) -> Sized:
        series = Series("{{model}} {{environment}}", latest(name, ONE_AGENT, by="model, environment"))
        description = "For each cohort, over the analysis window. The agent's page in toolpin has it by day."
        return 12, lines(title, description, unit, series, absent="Not known")

    return 8, [
        chart("Cost of a session", "cohort_session_cost_usd", "currencyUSD"),
        chart("Success", "cohort_success_ratio", "percentunit"),
    ]
