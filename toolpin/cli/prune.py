"""`toolpin prune`."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from toolpin.cli.options import Db, Url, parse_moment


def command(
    before: Annotated[
        datetime | None, typer.Option(parser=parse_moment, metavar="DATE", help="Delete traffic from before this date.")
    ] = None,
    keep_days: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=36_500, help="Delete traffic older than this many days.")
    ] = None,
    db: Db = None,
    url: Url = None,
) -> None:
    """Delete old traffic from the store."""
    from toolpin.backend import open_backend
    from toolpin.settings import load_settings

    if (before is None) == (keep_days is None):
        raise typer.BadParameter("give either --before DATE or --keep-days N")
    cutoff = before or datetime.now(UTC) - timedelta(days=keep_days or 0)
    with open_backend(load_settings(), db, url) as backend:
        deleted = backend.prune(cutoff)
    print(f"Deleted {deleted:,} request{'' if deleted == 1 else 's'} from before {cutoff:%Y-%m-%d %H:%M %Z}.")
