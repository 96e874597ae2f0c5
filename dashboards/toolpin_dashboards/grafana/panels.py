"""The kinds of panel in use, each of which must be given a description and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from toolpin_dashboards.grafana.promql import with_cohort
from toolpin_dashboards.grafana.words import Words

DATASOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
Panel = TypeVar("Panel", stat.Panel, timeseries.Panel, bargauge.Panel, table.Panel)


@dataclass(frozen=True)
class Axis:
    label: str
    side: str = "left"
    unit: str | None = None  # where it differs from the panel's


@dataclass(frozen=True)
class Series:
    legend: str
    query: str
    color: str | None = None
    dashed: bool = False
    axis: Axis | None = None


@dataclass(frozen=True)
class Column:
    """Shows a query's value, or else one of the labels that the table's queries return."""

    title: str
    query: str | None = None
    label: str | None = None
    unit: str = "string"
    decimals: int | None = None
    words: Words | None = None
    width: int | None = None
    link: str | None = None


def _describe(panel: Panel, title: str, description: str, unit: str) -> Panel:
    return panel.title(title).description(description).unit(unit).datasource(DATASOURCE)


def _query(index: int, expression: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(ascii_uppercase[index]).datasource(DATASOURCE).expr(expression)


def _mappings(words: Words) -> list[model.ValueMapping]:
    results = {value: model.ValueMappingResult(text=text, color=color) for value, (text, color) in words.items()}
    return [model.ValueMap(results)]


def _properties(settings: dict[str, object]) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(key, value) for key, value in settings.items() if value is not None]


def _fixed(color: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(color)


def _thresholds(warn_at: float | None = None) -> dashboard.ThresholdsConfig:
    steps = [model.Threshold(None, "text"), *([] if warn_at is None else [model.Threshold(warn_at, "orange")])]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def number(
    title: str,
    description: str,
    unit: str,
    query: str,
    *,
    words: Words | None = None,
    warn_at: float | None = None,
    caption: str | None = None,
    absent: str = "Unknown",
) -> stat.Panel:
    """One figure, as it is now. `caption` is a legend format."""
    target = _query(0, query).instant().legend_format(caption or title)
    panel = _describe(stat.Panel(), title, description, unit).with_target(target).reduce_options(_last_value())
    panel.graph_mode(options.BigValueGraphMode.NONE).text(common.VizTextDisplayOptions().value_size(24).title_size(12))
    panel.text_mode(options.BigValueTextMode.VALUE_AND_NAME if caption else options.BigValueTextMode.VALUE)
    panel.thresholds(_thresholds(warn_at)).no_value(absent)
    return panel.mappings(_mappings(words)) if words else panel


def bars(title: str, description: str, unit: str, *series: Series, absent: str = "Unknown") -> bargauge.Panel:
    panel = _describe(bargauge.Panel(), title, description, unit).reduce_options(_last_value()).no_value(absent)
    panel.orientation(options.VizOrientation.HORIZONTAL).display_mode(options.BarGaugeDisplayMode.BASIC)
    panel.name_placement(options.BarGaugeNamePlacement.TOP).value_mode(options.BarGaugeValueMode.TEXT)
    panel.text(common.VizTextDisplayOptions().value_size(16).title_size(13)).color_scheme(_fixed("blue")).min(0)
    for index, one in enumerate(series):
        panel.with_target(_query(index, one.query).instant().legend_format(one.legend))
        _style(panel, index, one)
    return panel


def lines(
    title: str, description: str, unit: str, *series: Series, stacked: bool = False, absent: str = "No live traffic"
) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    panel = _describe(timeseries.Panel(), title, description, unit).no_value(absent).axis_soft_min(0).line_width(2)
    panel.legend(legend.placement(options.LegendPlacement.BOTTOM))
    panel.tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI).sort(options.SortOrder.DESCENDING))
    panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
    if stacked:
        panel.stacking(common.StackingConfig().mode(options.StackingMode.NORMAL)).fill_opacity(40).line_width(1)
    for index, one in enumerate(series):
        panel.with_target(_query(index, one.query).range().legend_format(one.legend))
        _style(panel, index, one)
    if any(one.axis for one in series):  # what is set for a query reaches its time field too
        panel.override_by_field_type("time", _properties({"custom.axisLabel": "", "custom.axisPlacement": "auto"}))
    return panel


def _style(panel: timeseries.Panel | bargauge.Panel, index: int, series: Series) -> None:
    settings: dict[str, object] = {
        "color": _fixed(series.color).build() if series.color else None,
        "custom.lineStyle": {"fill": "dash", "dash": [8, 6]} if series.dashed else None,
    }
    if axis := series.axis:
        settings |= {"unit": axis.unit, "custom.axisLabel": axis.label, "custom.axisPlacement": axis.side}
    if properties := _properties(settings):
        panel.override_by_query(ascii_uppercase[index], properties)


def rows(
    title: str,
    description: str,
    *columns: Column,
    labels_from: Sequence[str] = (),
    sort_by: str,
    absent: str,
    of_cohorts: bool = False,
) -> table.Panel:
    """Rows are joined on the labels they share. A `sort_by` that starts with a minus sorts downwards."""
    queries = [*(column.query for column in columns if column.query), *labels_from]
    panel = _describe(table.Panel(), title, description, "none").no_value(absent).thresholds(_thresholds())
    for index, query in enumerate(queries):
        panel.with_target(
            _query(index, with_cohort(query) if of_cohorts else query).instant().format(PromQueryFormat.TABLE)
        )
    fields = {_field_name(column, queries): column for column in columns}
    layout = {
        "includeByName": dict.fromkeys(fields, True),
        "indexByName": {name: place for place, name in enumerate(fields)},
        "renameByName": {name: column.title for name, column in fields.items()},
    }
    panel.with_transformation(model.DataTransformerConfig("merge", options={}))
    panel.with_transformation(model.DataTransformerConfig("organize", options=layout))
    for column in columns:
        panel.override_by_name(column.title, _column_properties(column))
    order = common.TableSortByFieldState().display_name(sort_by.removeprefix("-")).desc(sort_by.startswith("-"))
    return panel.sort_by([order]).min_width(80).cell_height(options.TableCellHeight.SM)


def _field_name(column: Column, queries: list[str]) -> str:
    """The name that Grafana's Prometheus data source gives the column."""
    if column.query is None:
        return column.label or column.title.lower()
    return f"Value #{ascii_uppercase[queries.index(column.query)]}" if len(queries) > 1 else "Value"


def _column_properties(column: Column) -> list[model.DynamicConfigValue]:
    return _properties(
        {
            "unit": column.unit,
            "decimals": column.decimals,
            "noValue": "-",
            "mappings": _mappings(column.words) if column.words else None,
            "custom.cellOptions": {"type": "color-text"} if column.words else None,
            "custom.align": "left" if column.words else None,
            "custom.width": column.width,
            "custom.minWidth": 170 if column.link else None,
            "links": [{"title": "Open", "url": column.link}] if column.link else None,
        }
    )
