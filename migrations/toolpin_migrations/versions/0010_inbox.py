"""A table in which a server's small commits wait to be moved into `records` together."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute("CREATE TABLE inbox (body BLOB)")
