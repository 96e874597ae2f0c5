"""What surrounds the panels: variables, links and layout."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.table import Options as TableOptions

from toolpin_dashboards.grafana.panels import DATASOURCE

Sized = tuple[int, Builder[model.Panel]]  # a width out of 24, and the panel
Line = tuple[int, Sequence[Sized]]  # a height, and panels side by side


def variable(name: str, label: str, source: str, *, many: bool = True) -> dashboard.QueryVariable:
    query = f"label_values({source}, {name})"
    built = dashboard.QueryVariable(name).label(label).datasource(DATASOURCE).query(query)
    built.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).sort(model.VariableSort.ALPHABETICAL_ASC)
    if many:  # ".*" also matches an agent that has no team
        built.multi(True).include_all(True).all_value(".*").current(model.VariableOption(text="All", value="$__all"))
    return built


def begin(uid: str, title: str, description: str, since: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("toolpin").type(model.DashboardLinkType.DASHBOARDS).tags(["toolpin"])
    board = dashboard.Dashboard(f"toolpin / {title}").uid(f"toolpin-{uid}").description(description).tags(["toolpin"])
    board.time(since, "now").refresh("1m").timezone("browser").tooltip(model.DashboardCursorSync.CROSSHAIR)
    board.link(others.keep_time(True).include_vars(True))
    board.with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    return board.with_variable(variable("instance", "Server", "toolpin_start_timestamp_seconds"))


def finish(board: dashboard.Dashboard, *layout: Line | str) -> model.Dashboard:
    """A string in `layout` is a heading."""
    for line in layout:
        if isinstance(line, str):
            board.with_row(dashboard.Row(line))
            continue
        height, panels = line
        for width, panel in panels:
            panel.build().grid_pos = model.GridPos(h=height, w=width)
            board.with_panel(panel)
    built = board.build()
    for number, placed in enumerate(built.panels or [], start=1):
        placed.id_val = number
    _drop_sdk_defaults(built)
    return built


def _drop_sdk_defaults(built: model.Dashboard) -> None:
    """The SDK hides links in a menu, and writes keys that Grafana's schema does not have."""
    for link in built.links or []:
        link.placement = None  # type: ignore[assignment]  # typed as a constant, but left out when None
    for one in built.templating.list_val or []:
        one.auto = one.auto_count = one.auto_min = None
    for panel in built.panels or []:
        if isinstance(panel, model.Panel) and isinstance(panel.options, TableOptions):
            panel.options.footer = None
