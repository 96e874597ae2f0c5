"""`toolpin experiment`."""

from typing import Annotated, Literal

import typer

from toolpin.cli.next_step import after_rollout, after_standing
from toolpin.cli.options import Db, Json, Url
from toolpin.cli.whatif import Pins, pin_names

Action = Annotated[
    Literal["start", "status", "stop", "promote", "list"], typer.Argument(metavar="start|status|stop|promote|list")
]
Agent = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="The agent whose experiment it is.")]
Name = Annotated[str | None, typer.Option("--name", metavar="NAME", help="For start. [default: strategy and date]")]
Strategy = Annotated[
    Literal["search", "load_all"] | None, typer.Option(help="For start: try this in place of the advice.")
]


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise typer.BadParameter("write a tenth as 0.1 or 10%") from None


Share = Annotated[
    float | None,
    typer.Option("--share", parser=_share, metavar="SHARE", help="For start: of new sessions. [default: 10%]"),
]


def command(
    context: typer.Context,
    action: Action,
    agent: Agent = None,
    share: Share = None,
    pins: Pins = None,
    strategy: Strategy = None,
    name: Name = None,
    db: Db = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Try the advice, or any pins, on a share of sessions."""
    from toolpin.backend import open_backend
    from toolpin.rollouts.ledger import DEFAULT_SHARE, StartRequest
    from toolpin.settings import load_settings
    from toolpin.views.terminal.console import print_json
    from toolpin.views.terminal.experiments import print_listing, print_rollout, print_standing

    if action != "start" and (pins or strategy or name or share is not None):
        raise typer.BadParameter("--share, --pin, --strategy and --name go with start alone")
    if action != "list" and not agent:
        raise typer.BadParameter("name the agent whose experiment it is", param_hint="--agent")
    with open_backend(load_settings(), db, url) as backend:
        experiments = backend.experiments
        if action == "list" or not agent:
            (print_json if json else print_listing)(experiments.listing(agent))
            return
        if action == "status":
            standing = experiments.status(agent)
            print_json(standing) if json else print_standing(standing, after_standing(context, standing))
            return
        if action == "start":
            share = DEFAULT_SHARE if share is None else share
            rollout = experiments.start(StartRequest(agent, share, name, strategy, pin_names(pins) if pins else None))
        else:
            rollout = experiments.stop(agent) if action == "stop" else experiments.promote(agent)
    print_json(rollout) if json else print_rollout(rollout, after_rollout(context, rollout))
