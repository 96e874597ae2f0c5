"""Running a user's own SQL over Parquet files. It has a database of its own, in memory, and never sees a store."""

from pathlib import Path

import duckdb
import pyarrow as pa

from toolpin_collector.errors import UserError
from toolpin_collector.rows import id_hash, shown_id


def check_syntax(query: str) -> None:
    """Refuses a typing error before any traffic is read."""
    try:
        statements = duckdb.extract_statements(query)
    except duckdb.Error as error:
        raise _refusal(error) from None
    if not statements:
        raise UserError('The query is empty: give SQL such as "SELECT count(*) FROM sessions".')


def run_query(query: str, folder: Path) -> pa.Table:
    """Each NAME.parquet in `folder` is a table. Of several statements, the last gives the answer."""
    options = {"autoinstall_known_extensions": "false", "temp_directory": str(folder / "spill")}
    with duckdb.connect(config={**options}) as connection:
        connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        connection.create_function("session_id", _session_id)
        for path in sorted(folder.glob("*.parquet")):
            connection.read_parquet(str(path)).create_view(path.stem)
        try:
            return connection.execute(query).to_arrow_table()
        except duckdb.Error as error:
            raise _refusal(error) from None


def _session_id(name: str) -> str:
    return shown_id(id_hash(name))


def _refusal(error: duckdb.Error) -> UserError:
    lines = [line for line in str(error).splitlines() if line.strip(" ^")]
    return UserError(f"The query failed. {' '.join(lines)}")
