"""`toolpin searches`."""

from toolpin.cli.options import AgentFilter, Catalogs, Client, Db, Json, Paths, Since, Url


def command(
    paths: Paths = None,
    client: Client = None,
    catalogs: Catalogs = None,
    agent: AgentFilter = None,
    since: Since = None,
    db: Db = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Show what agents searched for and did not get, and what to do about it."""
    from toolpin.cli.source import Source
    from toolpin.settings import load_settings

    result = Source(load_settings(), paths, client, catalogs, since, db, url).result(agent)

    from toolpin.views import terminal
    from toolpin.views.terminal.searches import print_searches, searches_of

    searches = searches_of(result)
    if json:
        terminal.print_json(searches)
    else:
        print_searches(searches)
