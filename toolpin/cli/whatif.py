"""`toolpin whatif`."""

from typing import Annotated, Literal

import typer

from toolpin.cli.options import Db, Environment, Json, Model, Optimize, Pins, Since, Url, pin_names

Agent = Annotated[str, typer.Option("--agent", metavar="NAME", help="The agent to replay.")]
Strategy = Annotated[Literal["search", "load_all"], typer.Option(help="Search with these pins, or load every tool.")]


def command(
    agent: Agent,
    pins: Pins = None,
    strategy: Strategy = "search",
    model: Model = None,
    environment: Environment = None,
    since: Since = None,
    optimize: Optimize = None,
    db: Db = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Compare any pins or strategy with the current setup."""
    from toolpin.backend import open_backend
    from toolpin.settings import load_settings
    from toolpin.views import terminal

    if pins and strategy == "load_all":
        raise typer.BadParameter("load_all loads every tool, so it takes no --pin", param_hint="--strategy")
    names = pin_names(pins)
    with open_backend(load_settings(), db, url, only_analyses=True) as backend:
        what_if = backend.whatif(agent, strategy, names, since, optimize, model, environment)
    if json:
        terminal.print_json(what_if)
    else:
        terminal.print_what_if(what_if)
