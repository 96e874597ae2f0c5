"""What each sender means by its own name for a tool list. Until now a list was stored under that name, for everyone."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute("CREATE TABLE digests (agent VARCHAR, name VARCHAR, catalog VARCHAR, imported DOUBLE)")
    # An exporter's name is a hash of the list, so it holds for every agent. Any other goes to the first that used it.
    op.execute("""
        INSERT INTO digests
        SELECT CASE WHEN regexp_full_match(id, 'x[0-9a-f]{32}') THEN '' ELSE coalesce(first_agent, '') END,
            id, id, imported
        FROM catalogs LEFT JOIN (
            SELECT name AS id, arg_min(agent, (imported, position)) AS first_agent
            FROM (SELECT unnest([catalog, supplied]) AS name, agent, imported, rowid AS position FROM records)
            GROUP BY name
        ) USING (id)
        WHERE NOT regexp_full_match(id, '(base-)?[0-9a-f]{16}')
    """)
