"""`toolpin import`."""

from typing import Annotated

import typer

from toolpin.cli.options import AgentLabel, Catalogs, Client, Db, Json, Labels, Paths, Url

Watch = Annotated[bool, typer.Option("--watch", help="Keep following the logs as they grow, until interrupted.")]


def command(
    paths: Paths = None,
    client: Client = None,
    agent: AgentLabel = None,
    labels: Labels = None,
    catalogs: Catalogs = None,
    db: Db = None,
    url: Url = None,
    watch: Watch = False,
    json: Json = False,
) -> None:
    """Store logs. With --url they are read here, and only records are sent."""
    from toolpin.run import importing
    from toolpin.settings import load_settings

    sources, listings = importing.log_paths(paths, client), importing.read_listings(catalogs)
    settings = load_settings()
    options = settings.read_options(agent, labels=importing.parse_labels(labels))
    if watch:
        from toolpin.backend import open_backend
        from toolpin.cli.watching import watch_logs

        ingest = watch_logs(lambda: open_backend(settings, db, url, create=True), listings, sources, options)
    else:
        with importing.reading_logs(listings, sources, options) as store_with:
            from toolpin.backend import open_backend

            with open_backend(settings, db, url, create=True) as backend:
                ingest = store_with(backend.write)

    from toolpin.views import terminal

    if json:
        terminal.print_json({"schema": 1, "ingest": ingest})
    else:
        terminal.print_ingest(ingest, stderr=False)
    if not (watch or ingest.stored):
        raise typer.Exit(1)
