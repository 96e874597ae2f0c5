"""`toolpin recommend`."""

from pathlib import Path
from typing import Annotated

import typer

from toolpin.cli.options import AgentFilter, Db, Details, Json, Optimize, ReportFile, Since, Url

Exports = Annotated[list[Path] | None, typer.Argument(metavar="[DIR]...", hidden=True)]
Parquet = Annotated[
    list[Path] | None, typer.Option(metavar="DIR...", help="Analyse these folders of exports in place of the store.")
]
Spark = Annotated[str | None, typer.Option(metavar="MASTER", help="With --parquet, run on this Spark master.")]


def command(
    context: typer.Context,
    more_exports: Exports = None,
    agent: AgentFilter = None,
    since: Since = None,
    optimize: Optimize = None,
    db: Db = None,
    url: Url = None,
    parquet: Parquet = None,
    spark: Spark = None,
    report: ReportFile = None,
    json: Json = False,
    details: Details = False,
) -> None:
    """Print verdicts from the store."""
    from toolpin.backend import open_backend
    from toolpin.cli.output import Output
    from toolpin.settings import load_settings

    if more_exports and not parquet:
        raise typer.BadParameter("name exports with --parquet, a store with --db, or read logs with `toolpin analyze`")
    if parquet and (db or url):
        raise typer.BadParameter("give --parquet in place of --db or --url")
    settings = load_settings(parquet=parquet and [*parquet, *(more_exports or ())], spark=spark)
    if spark and (db or url or not settings.parquet):
        raise typer.BadParameter("--spark reads exports: name them with --parquet")
    output = Output(context, json, details, report)
    if parquet:
        settings = settings.model_copy(update={"url": None})
    with open_backend(settings, db, url, only_analyses=True) as backend:
        result = backend.recommend(since=since, agent=agent, optimize=optimize)
    output.show(result)
    if not result.agents:
        typer.echo(f"There is no traffic{f' from {agent}' if agent else ''} in this period.", err=True)
        raise typer.Exit(1)
