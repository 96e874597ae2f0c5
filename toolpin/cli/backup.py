"""`toolpin backup`."""

from pathlib import Path
from typing import Annotated

import typer

from toolpin.cli.options import Db, Url


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new file to write.")], db: Db = None, url: Url = None
) -> None:
    """Copy the store to a file. With --url, safe while serving."""
    from toolpin.backend import open_backend
    from toolpin.settings import load_settings

    with open_backend(load_settings(), db, url) as backend:
        backend.backup(file)
    print(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB). It is a store: to restore it, name it with --db.")
