"""`toolpin agent`."""

from typing import Annotated, Literal

import typer

from toolpin.cli.options import Db, Url

Action = Annotated[Literal["delete", "rename"], typer.Argument(metavar="delete|rename")]
Names = Annotated[
    list[str],
    typer.Argument(metavar="NAME...", help="For delete: names, or patterns such as 'tmp-*'. For rename: OLD NEW."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Delete without asking.")]


def command(action: Action, names: Names, yes: Yes = False, db: Db = None, url: Url = None) -> None:
    """Delete agents with their traffic, or rename one."""
    from toolpin.backend import open_backend
    from toolpin.settings import load_settings
    from toolpin_analysis import display

    if action == "rename" and len(names) != 2:
        raise typer.BadParameter("give the old name and the new one", param_hint="NAME")
    with open_backend(load_settings(), db, url) as backend:
        if action == "rename":
            backend.rename_agent(*names)
            print("Renamed. Give the new name to its sender and in the settings too.")
            return
        if not yes:
            found = backend.delete_agents(names, dry_run=True)
            typer.confirm(display.printable(f"Delete {display.names(found, 10)}, with all their traffic?"), abort=True)
        print(f"Deleted {display.plural(len(backend.delete_agents(names)), 'agent')}.")
