"""`toolpin tools`."""

from typing import Annotated

import typer

from toolpin.cli.options import AgentFilter, Catalogs, Client, Db, Json, Paths, Since, Url
from toolpin_collector.errors import UserError

Server = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this MCP server: who uses it, and what it costs each.")
]
Top = Annotated[int, typer.Option(metavar="N", min=1, help="How many tools to print. --json has them all.")]


def command(
    paths: Paths = None,
    client: Client = None,
    catalogs: Catalogs = None,
    agent: AgentFilter = None,
    server: Server = None,
    top: Top = 20,
    since: Since = None,
    db: Db = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """List the most used tools, with their tokens, searches, failures and trend."""
    from toolpin.cli.source import Source
    from toolpin.settings import load_settings

    result = Source(load_settings(), paths, client, catalogs, since, db, url).result(agent)

    from toolpin.views import terminal
    from toolpin.views.terminal.tools import print_tools
    from toolpin.views.tool_list import list_tools, uses_by_server
    from toolpin_analysis import display

    if server is not None and server not in (known := uses_by_server(result.agents)):
        others = f"the servers are {display.names(sorted(known), 20)}" if known else "it names no server at all"
        raise UserError(f"This traffic has no server named {server}: {others}.")
    if json:
        terminal.print_json(list_tools(result.agents, server, result.generated))
    else:
        print_tools(result, server, top)
