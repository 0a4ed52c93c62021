"""What an owner stores."""

from pydantic import BaseModel, Field

from app.api.guard import Owner, v1_router
from app.store import usage
from app.store.database import reading

router = v1_router("usage")


class Usage(BaseModel):
    bytes: int
    limit: int | None = Field(description="From there on, uploads and new jobs are refused. Null: no limit.")
    datasets: dict[str, int] = Field(
        description="Bytes by id, largest first, with features computed on them."
    )
    jobs: dict[str, int] = Field(description="The same for weights, models, exports and batch predictions.")


@router.get("/usage")
def get_usage(owner: Owner) -> Usage:
    """Deleting a data set or a job frees its bytes at once."""
    with reading() as session:
        used = usage.of(session, owner)
    datasets, jobs = (
        dict(sorted(each.items(), key=lambda item: -item[1])) for each in (used.datasets, used.jobs)
    )
    return Usage(bytes=used.total, limit=usage.cap(owner), datasets=datasets, jobs=jobs)
