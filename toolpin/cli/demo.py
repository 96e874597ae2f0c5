"""`toolpin demo`."""

from typing import Annotated

import typer

from toolpin.cli.options import Details, Json, Only, Optimize, PrintConfig, ReportFile

Serve = Annotated[bool, typer.Option("--serve", help="Serve the fleet, with live traffic, until interrupted.")]
Host = Annotated[str | None, typer.Option("--host", metavar="HOST", help="With --serve. [default: 127.0.0.1]")]
Port = Annotated[int | None, typer.Option("--port", metavar="N", help="With --serve. [default: 8741]")]


def command(
    context: typer.Context,
    optimize: Optimize = None,
    report: ReportFile = None,
    json: Json = False,
    details: Details = False,
    only: Only = None,
    print_config: PrintConfig = False,
    serve: Serve = False,
    host: Host = None,
    port: Port = None,
) -> None:
    """Do the whole job on four weeks of generated traffic."""
    from toolpin.cli import demonstration
    from toolpin.cli.output import Output
    from toolpin.settings import load_settings

    settings = load_settings(host=host, port=port).optimizing(optimize)
    if serve:
        demonstration.serve_fleet(settings)
        return
    output = Output(context, json, details, report, only, print_config)
    result, week_before = demonstration.analyze_fleet(settings, with_week_before=report is not None)
    output.show(result, week_before)
