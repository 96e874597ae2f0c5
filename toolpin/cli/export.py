"""`toolpin export`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolpin.cli.options import Db, Since, Url
from toolpin_collector.errors import UserError

if TYPE_CHECKING:
    from toolpin.backend import Backend

Folder = Annotated[Path | None, typer.Argument(metavar="DIR", help="Add what is new to the Parquet files in DIR.")]
Csv = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the verdicts and their figures as CSV.")]
Tables = Annotated[
    bool, typer.Option("--tables", help="Write the five plain tables of `toolpin sql` to DIR, in place of records.")
]


def command(
    folder: Folder = None, tables: Tables = False, csv: Csv = None, since: Since = None, db: Db = None, url: Url = None
) -> None:
    """Export records or plain tables as Parquet, or results as CSV. With --url, safe while serving."""
    from toolpin.backend import open_backend
    from toolpin.settings import load_settings
    from toolpin.views.report.spreadsheet import write_csv
    from toolpin_analysis import display
    from toolpin_collector.output_files import make_private, replacing

    if not folder and (tables or not csv):
        raise typer.BadParameter("name a folder for Parquet, a file with --csv, or both", param_hint="DIR")
    if since and not (csv or tables):
        raise typer.BadParameter(
            "it sets the period of --csv and --tables; an export of records always gets all that is new",
            param_hint="--since",
        )
    try:
        with open_backend(load_settings(), db, url, only_analyses=tables or not folder) as backend:
            if folder and tables:
                print(f"Wrote {display.names(_export_tables(backend, since, folder))} to {folder}.")
            elif folder:
                print(f"Added {display.plural(_export(backend, folder), 'record')} to {folder}.")
            if csv:
                result = backend.recommend(since=since)
                # The byte order mark is what tells Excel that the file is UTF-8.
                with replacing(csv) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
                    write_csv(result, file)
                make_private(csv)
                print(
                    f"Wrote {display.plural(len(result.agents), 'agent')} to {csv}.",
                    *map(display.printable, result.notes),
                )
    except OSError as error:
        raise UserError(f"Cannot write {error.filename or folder or csv}: {error.strerror}.") from error


def _export_tables(backend: "Backend", since: datetime | None, folder: Path) -> list[str]:
    from toolpin_collector.output_files import replacing_all
    from toolpin_collector.scratch import scratch_folder

    folder.mkdir(0o700, parents=True, exist_ok=True)
    with scratch_folder(folder) as scratch:
        backend.write_tables(since, None, scratch)
        names = sorted(path.name for path in scratch.glob("*.parquet"))
        with replacing_all(folder / name for name in names) as drafts:
            for target, draft in drafts.items():
                (scratch / target.name).replace(draft)
    return names


def _export(backend: "Backend", folder: Path) -> int:
    from toolpin_collector.scratch import scratch_folder
    from toolpin_collector.store.parquet import publish, read_positions

    folder.mkdir(0o700, parents=True, exist_ok=True)
    with scratch_folder(folder) as scratch:
        backend.export(read_positions(folder), scratch)
        return publish(scratch, folder)
