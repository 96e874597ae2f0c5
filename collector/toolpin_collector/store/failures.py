"""Turning the database's failures into one that callers can act on."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from toolpin_collector.errors import UserError
from toolpin_collector.store.connections import Database

DatabaseError = duckdb.Error


class StoreFailure(UserError):
    """The disk is full or failing, or memory ran out. The same call may work later."""


def cause_of(error: Exception) -> str:
    return str(error).partition("\n")[0]


@contextmanager
def recovering(database: Database) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        database.release()  # after a failed checkpoint DuckDB refuses all work until the file is opened again
        raise StoreFailure(f"The store failed ({cause_of(error)}): check its disk and free memory.") from error
