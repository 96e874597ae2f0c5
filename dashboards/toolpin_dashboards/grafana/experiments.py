"""The Agent dashboard's panels on experiments."""

from grafana_foundation_sdk.builders import table, timeseries

from toolpin_dashboards.grafana import words
from toolpin_dashboards.grafana.frame import Line
from toolpin_dashboards.grafana.panels import Column, Series, lines, rows
from toolpin_dashboards.grafana.promql import ONE_AGENT, latest

_COST, _SUCCESS = "cost_difference_usd", "success_difference_ratio"
_EACH = "experiment, model, environment"


def experiment_lines() -> list[Line]:
    charts = [_over_time("Cost of a session", _COST, "currencyUSD"), _over_time("Success", _SUCCESS, "percentunit")]
    return [(5, [(24, _table())]), (8, [(12, chart) for chart in charts])]


def _of_each(name: str, *matchers: str, by: str = _EACH) -> str:
    return latest(f"experiment_{name}", ONE_AGENT, *matchers, by=by)


def _table() -> table.Panel:
    return rows(
        "Experiments",
        "Sessions compared in each arm, and the treatment minus the control. A difference may be chance while the "
        "status is measuring: the charts below have its range. State is known only where toolpin assigns the arms.",
        Column("Experiment"),
        Column("Model"),
        Column("Environment"),
        Column("Status", words=words.EXPERIMENT_STATUS, width=140),
        Column("State", width=110),
        Column("Control", _of_each("sessions", 'arm="control"'), unit="locale", width=100),
        Column("Treatment", _of_each("sessions", 'arm="treatment"'), unit="locale", width=100),
        Column("Cost difference", _of_each(_COST, 'bound="value"'), unit="currencyUSD", decimals=3),
        Column("Success difference", _of_each(_SUCCESS, 'bound="value"'), unit="percentunit", decimals=1),
        labels_from=[_of_each("info", by=f"{_EACH}, status, state")],
        sort_by="State",
        absent="No experiments",
        of_cohorts=True,
    )


def _over_time(title: str, name: str, unit: str) -> timeseries.Panel:
    legend = "{{experiment}} {{model}} {{environment}}"
    series = [
        Series(legend + end, _of_each(name, f'bound="{bound}"'), "gray" if end else None, dashed=bool(end))
        for bound, end in (("value", ""), ("low", ", low"), ("high", ", high"))
    ]
    description = "With its 95% range, which holds however often it is read. It is clear once the range leaves zero."
    return lines(f"{title}, treatment minus control", description, unit, *series, absent="Not measured")
