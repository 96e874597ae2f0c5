"""Two facts that the hashes of session names cannot give. Rows from before hold null in both."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("ALTER TABLE records ADD COLUMN parent_session BIGINT")
    op.execute("ALTER TABLE records ADD COLUMN draw DOUBLE")
