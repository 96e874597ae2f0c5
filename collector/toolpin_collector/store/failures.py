"""Turning the database's failures into one that callers can act on."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from toolpin_collector.errors import UserError

DATABASE_ERRORS = (SQLAlchemyError, duckdb.Error)


class StoreFailure(UserError):
    """The disk is full or failing, or memory ran out. The same call may work later."""


def cause_of(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


@contextmanager
def recovering(engine: Engine) -> Iterator[None]:
    try:
        yield
    except DATABASE_ERRORS as error:
        engine.dispose()  # after a failed checkpoint DuckDB refuses all work until the file is opened again
        raise StoreFailure(f"The store failed ({cause_of(error)}): check its disk and free memory.") from error
