"""The bridge that a call, a search or a result went through. Rows from before hold null there."""

from alembic import op

revision = "0005"
down_revision = "0004"

_WIDENED = {
    "calls": "name VARCHAR, id BIGINT, server VARCHAR, failed BOOLEAN, server_side BOOLEAN, pass_index BIGINT",
    "searches": """server_side BOOLEAN, id BIGINT, found VARCHAR[], query VARCHAR, seconds DOUBLE, beside BOOLEAN,
        pass_index BIGINT""",
    "outcomes": "id BIGINT, name VARCHAR, server VARCHAR, failed BOOLEAN, found VARCHAR[], query VARCHAR",
}


def upgrade() -> None:
    for name, fields in _WIDENED.items():
        op.execute(f"ALTER TABLE records ALTER COLUMN {name} TYPE STRUCT({fields}, via VARCHAR)[]")
