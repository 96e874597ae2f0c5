"""`toolpin sql`."""

from typing import Annotated

import typer

from toolpin.cli.options import AgentFilter, Catalogs, Client, Db, Json, Paths, Since, Url
from toolpin.progress import working

Query = Annotated[str, typer.Argument(metavar="QUERY", help="DuckDB's SQL, such as 'FROM sessions LIMIT 5'.")]


def command(
    query: Query,
    paths: Paths = None,
    client: Client = None,
    catalogs: Catalogs = None,
    agent: AgentFilter = None,
    since: Since = None,
    db: Db = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Run SQL over the tables sessions, requests, calls, searches and tools. It runs on this machine."""
    from toolpin.cli.source import Source
    from toolpin.settings import load_settings
    from toolpin.views.terminal.rows import print_rows
    from toolpin_collector.scratch import scratch_folder
    from toolpin_collector.store.querying import check_syntax, run_query

    check_syntax(query)
    source = Source(load_settings(), paths, client, catalogs, since, db, url)
    with scratch_folder() as folder:
        source.write_tables(agent, folder)
        with working("Running the query"):
            rows = run_query(query, folder)
        print_rows(rows, json)
    if not (source.is_logs or since):
        typer.echo("This covers the store's recent traffic, 28 days by default. For more, add --since DATE.", err=True)
