"""Runs the migrations on the connection that the store passes in."""

import duckdb_sqlalchemy.alembic_impl  # noqa: F401  Registers the dialect with Alembic.
from alembic import context

context.configure(connection=context.config.attributes["connection"])
with context.begin_transaction():
    context.run_migrations()
