"""Filling the templates, for reports, messages and the server's pages."""

from functools import cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, Literal, get_args

import msgspec
from markupsafe import Markup

from toolpin.progress import working
from toolpin.views.addresses import pages_on
from toolpin.views.blocks import Section
from toolpin.views.report.plain import Markdown, PlainText
from toolpin.views.report.report import Report
from toolpin.views.report.summary import MOST_IN_A_LIST, Summary
from toolpin.views.sections import proof
from toolpin.views.sections.overview import overview_sections
from toolpin.views.words import advice, setups, text
from toolpin.views.words.dates import ago, day, minute
from toolpin.views.words.effects import marked
from toolpin_analysis import display
from toolpin_analysis.model.advice import ConfigFile
from toolpin_analysis.model.comparison import Comparison
from toolpin_analysis.model.document import to_json

if TYPE_CHECKING:
    from jinja2 import Environment

Format = Literal["html", "md", "json"]
FORMATS: tuple[Format, ...] = get_args(Format)
MEDIA_TYPES: dict[Format, str] = {"html": "text/html", "md": "text/markdown", "json": "application/json"}
# Charts take most of a report's time, and nobody reads those of the hundredth agent.
MOST_CHARTED_AGENTS = 30
_SUFFIXES = {"python": "py", "typescript": "ts", "shell": "sh", "markdown": "md", "text": "txt"}


@working("Making the report")
def render(report: Report, kind: Format, details: bool = False, server: str | None = None) -> str:
    """Without `details`, HTML folds each agent's away, and Markdown links to its page on the `server`."""
    if kind == "json":
        return msgspec.json.format(to_json(report)).decode() + "\n"
    return fill(f"report.{kind}", report, details=details, on_server=pages_on(server))


def render_comparison(comparison: Comparison, kind: Format) -> str:
    if kind == "json":
        return msgspec.json.format(msgspec.json.encode(comparison)).decode() + "\n"
    section = Section(
        "", proof.experiment_summary(comparison.experiment), *proof.experiment_figures(comparison.experiment)
    )
    return environment(kind).get_template(f"comparison.{kind}").render(comparison=comparison, sections=[section])


def fill(template: str, report: Report, /, **values: object) -> str:
    """The template's suffix decides how users' text is escaped."""
    values |= {"report": report, "summary": Summary(report), "generated": report.generated}
    values |= {"MOST_CHARTED_AGENTS": MOST_CHARTED_AGENTS, "MOST_IN_A_LIST": MOST_IN_A_LIST}
    return environment(template.rpartition(".")[2]).get_template(template).render(values)


def _file_name(file: ConfigFile) -> str:
    if file.path:
        return PurePosixPath(file.path).name
    return f"toolpin_config.{_SUFFIXES.get(file.language, file.language)}"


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
        "setups": setups,
        "display": display,
        "ago": ago,
        "day": day,
        "minute": minute,
        "marked": marked,
        "with_code": text.with_code,
        "file_name": _file_name,
        "kind_of": lambda block: type(block).__name__,
        "overview_sections": overview_sections,
        "Markdown": Markdown,
        "PlainText": PlainText,
    }
    made.globals.update(shared)
    return made
