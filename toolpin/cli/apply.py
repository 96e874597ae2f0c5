"""`toolpin apply`."""

from pathlib import Path
from typing import Annotated

import typer

from toolpin.cli.options import Catalogs, Client, Db, Environment, Model, Optimize, Paths, Since, Url

Agent = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="The agent. [default: this folder's]")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Write without asking.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take back the latest change that was made in this project.")]


def command(
    paths: Paths = None,
    client: Client = None,
    agent: Agent = None,
    model: Model = None,
    environment: Environment = None,
    catalogs: Catalogs = None,
    optimize: Optimize = None,
    since: Since = None,
    db: Db = None,
    url: Url = None,
    yes: Yes = False,
    undo: Undo = False,
) -> None:
    """Write the advice into a coding client's own settings. Run it in the project's folder."""
    from toolpin.client_settings import dialogue

    if undo:
        dialogue.undo_latest(client)
        return

    from toolpin.cli.output import print_notes_on
    from toolpin.cli.source import Source
    from toolpin.client_settings.choice import choose_agent
    from toolpin.run.pipeline import analyze_whole
    from toolpin.settings import load_settings

    settings = load_settings()
    source = Source(settings, paths, client, catalogs, since, db, url)
    if source.is_logs:
        with source.logs() as store:
            result = analyze_whole(store, settings.optimizing(optimize))
    elif source.exists:
        with source.store() as backend:
            result = backend.recommend(since=since, optimize=optimize)
    else:
        raise typer.BadParameter("name the client: claude-code, copilot or codex", param_hint="--from")
    folder = Path.cwd()
    choice = choose_agent(result, agent, client, folder, settings.read_options())
    print_notes_on(choice.agent.agent, result)
    if not dialogue.apply_advice(choice, folder, yes, model, environment):
        raise typer.Exit(1)
