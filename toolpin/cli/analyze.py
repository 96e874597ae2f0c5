"""`toolpin analyze`."""

import typer

from toolpin.cli.options import AgentLabel, Catalogs, Client, Json, Labels, Optimize, Paths, ReportFile


def command(
    paths: Paths = None,
    client: Client = None,
    agent: AgentLabel = None,
    labels: Labels = None,
    catalogs: Catalogs = None,
    optimize: Optimize = None,
    report: ReportFile = None,
    json: Json = False,
) -> None:
    """Read logs and print a verdict. Nothing is kept."""
    from toolpin import importing, output, pipeline
    from toolpin.settings import load_settings

    sources, listings = importing.log_paths(paths, client), importing.read_listings(catalogs)
    output.check_report_path(report)
    settings = load_settings().optimizing(optimize)
    with pipeline.temporary_store() as store:
        options = settings.read_options(agent, temporary_store=True, labels=importing.parse_labels(labels))
        ingest = importing.import_logs(store.writer.write, listings, sources, options)
        result = pipeline.analyze_whole(store, settings)
    result.ingest = ingest
    output.show(result, json, report)
    if not result.agents:
        raise typer.Exit(1)
