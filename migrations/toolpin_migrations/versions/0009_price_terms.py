"""What else decides a request's price, and what it asked of the model. Rows from before hold null in each."""

from alembic import op

revision = "0009"
down_revision = "0008"

_COLUMNS = {
    "region": "VARCHAR",
    "web_searches": "BIGINT",
    "file_searches": "BIGINT",
    "forced": "VARCHAR[]",
    "warms_cache": "BOOLEAN",
}


def upgrade() -> None:
    for name, kind in _COLUMNS.items():
        op.execute(f"ALTER TABLE records ADD COLUMN {name} {kind}")
