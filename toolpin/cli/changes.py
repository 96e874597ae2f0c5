"""`toolpin changes`."""

from datetime import datetime
from typing import Annotated

import typer

from toolpin.cli.options import AgentFilter, Catalogs, Client, Db, Json, Paths, Url, parse_moment

Since = Annotated[
    datetime | None, typer.Option(parser=parse_moment, metavar="DATE", help="Changes from this date. [default: all]")
]
Details = Annotated[bool, typer.Option("--details", help="Print every change, with its figures and descriptions.")]


def command(
    paths: Paths = None,
    client: Client = None,
    catalogs: Catalogs = None,
    agent: AgentFilter = None,
    since: Since = None,
    db: Db = None,
    url: Url = None,
    json: Json = False,
    details: Details = False,
) -> None:
    """Show what changed and when, what each change did, and the savings so far."""
    from toolpin.cli.source import Source
    from toolpin.settings import load_settings
    from toolpin.views import terminal
    from toolpin.views.terminal.changes import print_changes
    from toolpin_analysis.comparison.changes.listing import list_changes
    from toolpin_collector.errors import UserError

    settings = load_settings()
    source = Source(settings, paths, client, catalogs, None, db, url)
    if source.is_logs:
        with source.logs() as store:
            from toolpin.run import pipeline
            from toolpin.run.journals import Journals

            journals = Journals(store.changes)
            result = pipeline.analyze_whole(store, settings, journals=journals)
            listed = list_changes(result, journals.all(), settings, since, agent)
    else:
        with source.store() as backend:
            listed = backend.changes(since, agent)
    if not listed.agents:
        raise UserError(f"There is no traffic{f' from {agent}' if agent else ''}, and no change is remembered.")
    if json:
        terminal.print_json(listed)
    else:
        print_changes(listed, details)
