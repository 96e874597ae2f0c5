"""`toolpin serve`."""

from functools import partial
from typing import Annotated

import typer

from toolpin.cli.options import Db


def command(
    db: Db = None,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Listen here. [default: 127.0.0.1]")] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free port. [default: 8741]")
    ] = None,
    allow_unauthenticated: Annotated[
        bool, typer.Option("--allow-unauthenticated", help="Listen beyond loopback without tokens.")
    ] = False,
) -> None:
    """Collect traffic and keep verdicts, pages and metrics current."""
    from toolpin.server.process import serve
    from toolpin.settings import load_settings

    load = partial(
        load_settings, serving=True, db=db, host=host, port=port, allow_unauthenticated=allow_unauthenticated or None
    )
    serve(load(), load=load)
