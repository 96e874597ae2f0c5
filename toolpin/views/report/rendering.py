"""Filling the templates, for reports, messages and the server's pages."""

from functools import cache
from typing import TYPE_CHECKING, Any, Literal, get_args

import msgspec
from markupsafe import Markup

from toolpin.views.report import advice, experiments, text
from toolpin.views.report.config_files import config_files, file_name
from toolpin.views.report.dates import ago, day, minute
from toolpin.views.report.effects import difference, effects
from toolpin.views.report.report import Report
from toolpin.views.report.summary import Summary
from toolpin.views.report.top_tools import top_tools
from toolpin.views.report.units import DIFFERENCES, UNITS
from toolpin_analysis import display
from toolpin_analysis.model.comparison import Comparison
from toolpin_analysis.model.document import to_json
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.verification import STATUS_WORDS

if TYPE_CHECKING:
    from jinja2 import Environment

Format = Literal["html", "md", "json"]
FORMATS: tuple[Format, ...] = get_args(Format)
MEDIA_TYPES: dict[Format, str] = {"html": "text/html", "md": "text/markdown", "json": "application/json"}
# Charts take most of a report's time, and nobody reads those of the hundredth agent.
MOST_CHARTED_AGENTS = 30
MOST_IN_A_MESSAGE = 10


def render(report: Report, kind: Format) -> str:
    if kind == "json":
        return msgspec.json.format(to_json(report)).decode() + "\n"
    return fill(f"report.{kind}", report)


def render_comparison(comparison: Comparison, kind: Format) -> str:
    if kind == "json":
        return msgspec.json.format(msgspec.json.encode(comparison)).decode() + "\n"
    return environment(kind).get_template(f"comparison.{kind}").render(comparison=comparison)


def fill(template: str, report: Report, /, **values: object) -> str:
    """The template's suffix decides how users' text is escaped."""
    values |= {"report": report, "summary": Summary(report), "generated": report.generated}
    values |= {"MOST_CHARTED_AGENTS": MOST_CHARTED_AGENTS}
    return environment(template.rpartition(".")[2]).get_template(template).render(values)


def marked(figure: Figure | None, unit: display.Unit) -> str:
    """The value with a sign of its basis, which survives plain text and a grey printer."""
    if figure is None:
        return display.UNKNOWN
    return {"measured": "{}", "estimated": "≈{}", "assumed": "{}?"}[figure.basis].format(unit(figure.value))


def _plain(value: object) -> object:
    return value if isinstance(value, Markup) else text.one_line(value)


@cache
def environment(suffix: str) -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # the terminal shares this package

    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=suffix == "html",
        finalize=text.markdown if suffix == "md" else _plain,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    shared: dict[str, Any] = {
        "advice": advice,
        "display": display,
        "day": day,
        "difference": difference,
        "effects": effects,
        "fenced": text.fenced,
        "with_code": text.with_code,
        "marked": marked,
        "minute": minute,
        "top_tools": top_tools,
        "MOST_IN_A_MESSAGE": MOST_IN_A_MESSAGE,
        "MOST_SERVERS": advice.MOST_SERVERS,
        "FIGURE_COLUMNS": advice.FIGURE_COLUMNS,
        "STATUS_WORDS": STATUS_WORDS,
        "UNITS": UNITS,
        "DIFFERENCES": DIFFERENCES,
        "ago": ago,
        "config_files": config_files,
        "file_name": file_name,
        "experiment_notes": experiments.notes,
        "grounds": experiments.grounds,
        "standing": experiments.standing,
        "why_waiting": advice.why_waiting,
    }
    if suffix == "html":
        from toolpin.views.report import charts

        shared["charts"] = charts
    made.globals.update(shared)
    return made
