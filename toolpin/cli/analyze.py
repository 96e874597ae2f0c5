"""`toolpin analyze`."""

import typer

from toolpin.cli.found_logs import choose_client
from toolpin.cli.options import (
    AgentLabel,
    Catalogs,
    Client,
    Details,
    Environment,
    Json,
    Labels,
    Model,
    Only,
    Optimize,
    Paths,
    PrintConfig,
    ReportFile,
)


def command(
    context: typer.Context,
    paths: Paths = None,
    client: Client = None,
    agent: AgentLabel = None,
    labels: Labels = None,
    catalogs: Catalogs = None,
    optimize: Optimize = None,
    report: ReportFile = None,
    json: Json = False,
    details: Details = False,
    only: Only = None,
    print_config: PrintConfig = False,
    model: Model = None,
    environment: Environment = None,
) -> None:
    """Read logs and print a verdict. Nothing is kept."""
    source = context.params["client"] = client if paths or client else choose_client()

    from toolpin.run import importing
    from toolpin.settings import load_settings

    sources, listings = importing.log_paths(paths, source), importing.read_listings(catalogs)
    settings = load_settings().optimizing(optimize)
    options = settings.read_options(agent, temporary_store=True, labels=importing.parse_labels(labels))
    with importing.reading_logs(listings, sources, options) as store_with:
        from toolpin.cli.output import Output
        from toolpin.run import pipeline

        output = Output(context, json, details, report, only, print_config, model, environment)
        with pipeline.temporary_store() as store:
            ingest = store_with(store.writer.write)
            result = pipeline.analyze_whole(store, settings)
    result.ingest = ingest
    output.show(result, reports_queries=bool(settings.keep_queries))  # a report is kept, and gets forwarded
    if not result.agents:
        raise typer.Exit(1)
