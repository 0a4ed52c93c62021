"""Record decisions and residuals"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "decisions",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("reading", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "number"),
    )
    op.alter_column("evaluations", "errors", new_column_name="residuals")
    op.add_column("evaluations", sa.Column("parameters", sa.BigInteger(), nullable=True))
    op.add_column("evaluations", sa.Column("flops", sa.BigInteger(), nullable=True))
    op.add_column("evaluations", sa.Column("trees", sa.BigInteger(), nullable=False, server_default="0"))
    own = "FROM candidates c WHERE c.job_id = evaluations.job_id AND c.number = evaluations.candidate"
    # The old errors had no sign, so no ensemble can be chosen from them.
    op.execute(
        "UPDATE evaluations SET residuals = NULL, "
        f"parameters = (SELECT c.parameters {own}), flops = (SELECT c.flops {own})"
    )
    jobs, database = sa.table("jobs", sa.column("id"), sa.column("search", sa.JSON())), op.get_bind()
    for job_id in database.scalars(sa.select(jobs.c.id).where(jobs.c.search.is_not(None))).all():
        search = database.scalars(sa.select(jobs.c.search).where(jobs.c.id == job_id)).one()
        database.execute(jobs.update().where(jobs.c.id == job_id).values(search=_version_2(search)))


def _version_2(search: dict[str, Any]) -> dict[str, Any]:
    same = ("evolution", "designs", "orders", "last_candidate", "last_order")
    return {name: search[name] for name in same} | {
        "version": 2,
        "generations": [search["entrants"]] if search["phase"] in ("screening", "promotion") else [],
        "closing": search["phase"] == "final",
        "resumed": search["readings"] is None,
    }
