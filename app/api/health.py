from fastapi import APIRouter
from pydantic import BaseModel

from app import broker
from app.api.problems import documented
from app.errors import Unavailable
from app.store import files, slots
from app.store.database import reading

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str


class Readiness(Health):
    slots: dict[str, int]


@router.get("/healthz")
async def alive() -> Health:
    return Health(status="ok")


@router.get("/readyz", responses=documented(503))
def ready() -> Readiness:
    """The database and the broker answer, files can be stored, and every queue has a worker."""
    with reading() as session:
        live = slots.counts(session)
    if cause := files.trouble():
        raise Unavailable(cause)
    if broker.in_use():
        broker.check()
    if missing := [queue for queue, count in live.items() if not count]:
        raise Unavailable(f"No worker is running for these queues: {', '.join(missing)}.")
    return Readiness(status="ok", slots=live)
