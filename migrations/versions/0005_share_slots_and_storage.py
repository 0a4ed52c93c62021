"""Record whose tasks are, what they have used, and which files must still go."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("waited", sa.Double(), nullable=False, server_default="0"))
    op.add_column("tasks", sa.Column("owner", sa.Text(), nullable=False, server_default=""))
    op.add_column("tasks", sa.Column("claimed_at", sa.Double(), nullable=False, server_default="0"))
    op.add_column("tasks", sa.Column("gave_way", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("tasks", sa.Column("outage", sa.Text()))
    op.add_column("tasks", sa.Column("death", sa.Text()))
    op.execute(
        "UPDATE tasks SET owner = (SELECT owner FROM jobs WHERE jobs.id = job_id) WHERE job_id IS NOT NULL"
    )
    op.create_table(
        "shares",
        sa.Column("queue", sa.Text(), primary_key=True),
        sa.Column("owner", sa.Text(), primary_key=True),
        sa.Column("work", sa.Text(), primary_key=True),
        sa.Column("lead", sa.Double(), nullable=False),
    )
    op.create_table(
        "leftovers",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("error", sa.Text()),
    )
