"""`toolpin recommend`."""

import typer

from toolpin.cli.options import AgentFilter, Db, Json, Optimize, Since, Url


def command(
    agent: AgentFilter = None,
    since: Since = None,
    optimize: Optimize = None,
    db: Db = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Print verdicts from the store."""
    from toolpin import output
    from toolpin.backend import open_backend
    from toolpin.settings import load_settings

    with open_backend(load_settings(), db, url) as backend:
        result = backend.recommend(since=since, agent=agent, optimize=optimize)
    output.show(result, json)
    if not result.agents:
        typer.echo(f"There is no traffic{f' from {agent}' if agent else ''} in this period.", err=True)
        raise typer.Exit(1)
