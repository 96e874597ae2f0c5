"""Labels, outcomes, passes, tiers and patched catalogs. Rows from before hold null in every new column and field."""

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
_WIDENED = {
    "calls": """STRUCT(
        name VARCHAR, id BIGINT, server VARCHAR, failed BOOLEAN, server_side BOOLEAN, pass_index BIGINT
    )[]""",
    "searches": """STRUCT(
        server_side BOOLEAN, id BIGINT, found VARCHAR[], query VARCHAR, seconds DOUBLE, beside BOOLEAN,
        pass_index BIGINT
    )[]""",
}


def upgrade() -> None:
    for name, sql_type in _COLUMNS.items():
        op.execute(f"ALTER TABLE records ADD COLUMN {name} {sql_type}")
    op.execute("ALTER TABLE catalogs ADD COLUMN base VARCHAR")
    op.execute("ALTER TABLE catalogs ADD COLUMN packed BLOB")
    # DuckDB can add a field to a struct too, but cannot replay that from its log after a crash.
    for name, sql_type in _WIDENED.items():
        op.execute(f"ALTER TABLE records ALTER COLUMN {name} TYPE {sql_type}")
