"""Sending a result where the command line asks: the terminal or JSON, and a report."""

import sys
from pathlib import Path

from toolpin import terminal
from toolpin_analysis.result import Result
from toolpin_collector.batch import Ingest


def check_report_path(report: Path | None) -> None:
    """Refuses a wrong file name before the work that would fill it."""
    if report:
        from toolpin_analysis.reports import format_of

        format_of(report)


def show(result: Result, json: bool, report: Path | None = None, previous: Result | None = None) -> None:
    if json:
        terminal.print_json(result)
    else:
        terminal.print_result(result)
    if isinstance(result.ingest, Ingest) and not (json and result.agents):
        terminal.print_ingest(result.ingest, stderr=True)
    if report and result.agents:
        from toolpin_analysis.reports import write_report

        write_report(report, result, previous)
        print(f"Report: {report.absolute()}", file=sys.stderr if json else sys.stdout)
