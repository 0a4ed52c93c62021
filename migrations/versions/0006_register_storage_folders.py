"""Register storage folders, and end the sessions that were not tied to the operator's key."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table("storage_folders", sa.Column("path", sa.Text(), primary_key=True))
    op.execute("DELETE FROM api_keys WHERE expires_at IS NOT NULL AND parent_id IS NULL")
