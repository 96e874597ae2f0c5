"""Records, the catalogs they refer to, and documents such as results and reports."""

from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    # No keys or indexes: they would multiply the size of a row, and the one writer drops repeats itself.
    op.execute("""
        CREATE TABLE records (
            id BIGINT NOT NULL, request_id BIGINT, session BIGINT, session_key BIGINT, previous BIGINT,
            trace BIGINT, span BIGINT, parent_span BIGINT, digest BIGINT NOT NULL, imported DOUBLE NOT NULL,
            agent VARCHAR NOT NULL, source VARCHAR, kind VARCHAR, host VARCHAR, provider VARCHAR, platform VARCHAR,
            api VARCHAR, model VARCHAR, start DOUBLE, latency DOUBLE, ttft DOUBLE,
            naming BIGINT, step BIGINT, status BIGINT,
            uncached BIGINT, cache_read BIGINT, cache_write BIGINT, cache_write_long BIGINT, output BIGINT,
            first_pass BIGINT, deferred_count BIGINT, definition_tokens BIGINT,
            error VARCHAR, error_tool VARCHAR, cache_scope VARCHAR, catalog VARCHAR, supplied VARCHAR,
            inherits BOOLEAN, loaded VARCHAR[], gaps VARCHAR[],
            calls STRUCT(name VARCHAR, id BIGINT, server VARCHAR, failed BOOLEAN)[],
            searches STRUCT(
                server_side BOOLEAN, id BIGINT, found VARCHAR[], query VARCHAR, seconds DOUBLE, beside BOOLEAN
            )[],
            outcomes STRUCT(id BIGINT, name VARCHAR, server VARCHAR, failed BOOLEAN, found VARCHAR[], query VARCHAR)[]
        )""")
    op.execute("CREATE TABLE catalogs (id VARCHAR NOT NULL, body VARCHAR NOT NULL, imported DOUBLE NOT NULL)")
    op.execute("CREATE TABLE definitions (id VARCHAR NOT NULL, body VARCHAR NOT NULL, imported DOUBLE NOT NULL)")
    op.execute("CREATE TABLE listings (server VARCHAR NOT NULL, catalog VARCHAR NOT NULL, imported DOUBLE NOT NULL)")
    op.execute("""
        CREATE TABLE documents (
            kind VARCHAR NOT NULL, name VARCHAR NOT NULL, saved DOUBLE NOT NULL, body BLOB NOT NULL
        )""")
