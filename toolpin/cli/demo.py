"""`toolpin demo`."""

from typing import Annotated

import typer

from toolpin.cli.options import Json, Optimize, ReportFile

Serve = Annotated[bool, typer.Option("--serve", help="Serve the fleet, with live traffic, until interrupted.")]
Host = Annotated[str | None, typer.Option("--host", metavar="HOST", help="With --serve. [default: 127.0.0.1]")]
Port = Annotated[int | None, typer.Option("--port", metavar="N", help="With --serve. [default: 8741]")]


def command(
    optimize: Optimize = None,
    report: ReportFile = None,
    json: Json = False,
    serve: Serve = False,
    host: Host = None,
    port: Port = None,
) -> None:
    """Do the whole job on four weeks of generated traffic."""
    from toolpin import demonstration, output
    from toolpin.settings import load_settings

    settings = load_settings(host=host, port=port).optimizing(optimize)
    if serve:
        demonstration.serve_fleet(settings)
        return
    output.check_report_path(report)
    result, week_before = demonstration.analyze_fleet(settings, with_week_before=report is not None)
    output.show(result, json, report, week_before)
