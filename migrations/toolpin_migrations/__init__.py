"""Alembic migrations for the store. A released revision never changes; new columns are nullable."""

from pathlib import Path

# Oldest first. Each file's name begins with its revision, so a store can be checked without loading Alembic.
REVISIONS = tuple(sorted(path.name[:4] for path in Path(__file__).with_name("versions").glob("[0-9]*.py")))
