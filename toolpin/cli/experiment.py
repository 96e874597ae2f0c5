"""`toolpin experiment`."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from toolpin.cli.next_step import after_rollout, after_standing
from toolpin.cli.options import Db, Json, Pins, Url, pin_names

if TYPE_CHECKING:
    from toolpin.rollouts.experiments import Experiments
    from toolpin.rollouts.rollout import Rollout

Action = Annotated[
    Literal["start", "status", "share", "stop", "promote", "list"],
    typer.Argument(metavar="start|status|share|stop|promote|list"),
]
Agent = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="The agent whose experiment it is.")]
Name = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="The experiment. It is needed where the agent has several.")
]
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
    typer.Option(
        "--share", parser=_share, metavar="SHARE", help="For start and share: of new sessions. [default: 10%]"
    ),
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="For start: the cohort on this model. [default: the one advised]")
]
Environment = Annotated[str | None, typer.Option(metavar="NAME", help="For start: the cohort in this environment.")]
Force = Annotated[bool, typer.Option("--force", help="For promote: even if it has not been shown to be better.")]

_ACTIONS_OF = {
    "share": ("start", "share"),
    "name": ("start", "status", "share", "stop", "promote"),
    "force": ("promote",),
    **dict.fromkeys(("pins", "strategy", "model", "environment"), ("start",)),
}


def command(
    context: typer.Context,
    action: Action,
    agent: Agent = None,
    model: Model = None,
    environment: Environment = None,
    share: Share = None,
    pins: Pins = None,
    strategy: Strategy = None,
    name: Name = None,
    force: Force = False,
    db: Db = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Try the advice, or any pins, on a share of one cohort's sessions."""
    from toolpin.backend import open_backend
    from toolpin.rollouts.rollout import DEFAULT_SHARE, StartRequest
    from toolpin.settings import load_settings
    from toolpin.views.terminal.console import print_json
    from toolpin.views.terminal.experiments import print_listing, print_rollout, print_standing

    _check_options(context, action)
    if action != "list" and not agent:
        raise typer.BadParameter("name the agent whose experiment it is", param_hint="--agent")
    if action == "share" and share is None:
        raise typer.BadParameter("give the new share", param_hint="--share")
    share = DEFAULT_SHARE if share is None else share
    with open_backend(load_settings(), db, url) as backend:
        experiments = backend.experiments
        if action == "list" or not agent:
            show = print_json if json else print_listing
            show(experiments.listing(agent))
            return
        if action == "status":
            standing = experiments.status(agent).only(name)
            if json:
                print_json(standing)
            else:
                print_standing(standing, after_standing(context, standing))
            return
        if action == "start":
            named = pin_names(pins) if pins else None
            rollout = experiments.start(StartRequest(agent, share, name, strategy, named, model, environment))
        elif action == "share":
            rollout = experiments.raise_share(agent, name, share)
        elif action == "stop":
            rollout = experiments.stop(agent, name)
        elif force or json or not sys.stdin.isatty():
            rollout = experiments.promote(agent, name, force)
        else:
            rollout = _promote_after_asking(experiments, agent, name)
    if json:
        print_json(rollout)
    else:
        print_rollout(rollout, after_rollout(context, rollout))


def _check_options(context: typer.Context, action: str) -> None:
    for parameter in context.command.params:
        actions, value = _ACTIONS_OF.get(parameter.name or ""), context.params.get(parameter.name or "")
        if actions and action not in actions and value not in (None, False, (), []):
            raise typer.BadParameter(f"it goes with {', '.join(actions)} alone", param_hint=parameter.opts[0])


def _promote_after_asking(experiments: "Experiments", agent: str, name: str | None) -> "Rollout":
    from toolpin.rollouts.stopping import gravest
    from toolpin_analysis.display import printable

    standing = experiments.status(agent).only(name)
    if len(standing.live) != 1 or standing.live[0].state != "running":
        return experiments.promote(agent, name)
    name = standing.live[0].name
    shown = gravest(standing.only(name).experiments)
    if shown is None or shown.status == "better":
        return experiments.promote(agent, name)
    typer.confirm(printable(f"{name}: {shown.summary}") + "\nPromote it all the same?", abort=True)
    return experiments.promote(agent, name, force=True)
