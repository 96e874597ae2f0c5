"""Running the migrations."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from duckdb import DuckDBPyConnection
from duckdb_sqlalchemy import ConnectionWrapper
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import DBAPIError


def upgrade(store: DuckDBPyConnection) -> None:
    """To the latest revision, in one transaction. It raises DuckDB's own errors."""
    engine = create_engine("duckdb://", creator=lambda: ConnectionWrapper(store.cursor()), poolclass=NullPool)
    try:
        with engine.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
            command.upgrade(config, "head")
    except DBAPIError as error:
        raise error.orig or error from None
