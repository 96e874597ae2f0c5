"""Finding the files in folders of exports. `parquet.py` writes them, and describes the layout."""

from collections.abc import Sequence
from pathlib import Path

from toolpin_collector.errors import UserError
from toolpin_collector.tables import EXPORTED

TABLES = tuple(table.name for table in EXPORTED)
POSITIONS = "positions"


def exported_files(folders: Sequence[Path]) -> dict[str, list[str]]:
    """Each table's files. Records are listed first, so that what they refer to is never missed during an export."""
    for folder in folders:
        if not (folder / POSITIONS).is_dir() and not (folder / "records").is_dir():
            raise UserError(f"{folder} holds no export: name a folder that `toolpin export` wrote.")
    return {
        table: sorted({str(file.resolve()) for folder in folders for file in (folder / table).rglob("*.parquet")})
        for table in reversed(TABLES)
    }
