"""The report of a result, as self-contained HTML, Markdown or JSON."""

from pathlib import Path

from toolpin.views.report.rendering import FORMATS, Format, render
from toolpin.views.report.report import Report, build_report
from toolpin_analysis.model.result import Result
from toolpin_collector.errors import UserError
from toolpin_collector.output_files import write_file

__all__ = ["Format", "Report", "build_report", "format_of", "render", "save", "write_report"]


def format_of(path: Path) -> Format:
    for name in FORMATS:
        if path.suffix.lower() == f".{name}":
            return name
    raise UserError(f"Cannot tell the report's format from the name {path}: end it in .html, .md or .json.")


def write_report(
    path: Path, result: Result, previous: Result | None = None, team: str | None = None, details: bool = False
) -> None:
    """The suffix chooses the format. `previous` is the result of a week earlier."""
    save(path, render(build_report(result, previous, team), format_of(path), details))


def save(path: Path, text: str) -> None:
    write_file(path, text.encode())
