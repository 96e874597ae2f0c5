"""`toolpin analyze`."""

import typer

from toolpin.cli.found_logs import choose_client
from toolpin.cli.options import (
    AgentLabel,
    Catalogs,
    Client,
    Details,
    Json,
    Labels,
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
) -> None:
    """Read logs and print a verdict. Nothing is kept."""
    source = context.params["client"] = client if paths or client else choose_client()

    from toolpin import importing, pipeline
    from toolpin.output import Output
    from toolpin.settings import load_settings

    sources, listings = importing.log_paths(paths, source), importing.read_listings(catalogs)
    output = Output(context, json, details, report, only, print_config)
    settings = load_settings().optimizing(optimize)
    with pipeline.temporary_store() as store:
        options = settings.read_options(agent, temporary_store=True, labels=importing.parse_labels(labels))
        ingest = importing.import_logs(store.writer.write, listings, sources, options)
        result = pipeline.analyze_whole(store, settings)
    result.ingest = ingest
    output.show(result)
    if not result.agents:
        raise typer.Exit(1)
