"""Labels, outcomes, passes and tiers. Rows from before hold null in every new column and field."""

from alembic import op

revision = "0002"
down_revision = "0001"

_COLUMNS = {
    "passes": """STRUCT(
        kind VARCHAR, model VARCHAR,
        uncached BIGINT, cache_read BIGINT, cache_write BIGINT, cache_write_long BIGINT, output BIGINT
    )[]""",
    "pass_count": "BIGINT",
    "tier": "VARCHAR",
    "framework": "VARCHAR",
    "client_version": "VARCHAR",
    "place": "VARCHAR",
    "environment": "VARCHAR",
    "release": "VARCHAR",
    "task": "VARCHAR",
    "experiment": "VARCHAR",
    "arm": "VARCHAR",
    "success": "BOOLEAN",
}
_FIELDS = {
    "calls.element.server_side": "BOOLEAN",
    "calls.element.pass_index": "BIGINT",
    "searches.element.pass_index": "BIGINT",
}


def upgrade() -> None:
    for name, sql_type in (_COLUMNS | _FIELDS).items():
        op.execute(f"ALTER TABLE records ADD COLUMN {name} {sql_type}")
