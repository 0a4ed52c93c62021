"""Record the speed of slots"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("slots", sa.Column("gigaflops", sa.Double(), nullable=True))
