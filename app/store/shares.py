"""Whose turn it is on a queue: owners first, then each owner's jobs, by the time that they hold slots.

Only a lead over the least served rival is kept. So a newcomer starts level with that one, and nobody saves
up credit while away, or runs into debt while alone.
"""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from app.store.database import changed
from app.store.tables import Share, Task
from app.store.upserts import upsert

ALL = ""
"""As a share's `work`: all that its owner does."""
WORK = func.coalesce(Task.job_id, Task.kind)
"""An owner's tasks without a job count as one job for each kind."""


@dataclass(frozen=True)
class Turn:
    """A job that has queued tasks."""

    owner: str
    job_id: str | None
    work: str
    delivers: bool
    gave_way: bool
    own_slots: int
    owners_slots: int


def turns(session: Session, queue: str) -> list[Turn]:
    """Deliveries first. Then whoever holds the fewest slots, and then has held them for the least time."""
    query = select(
        Task.owner,
        Task.job_id,
        WORK.label("work"),
        func.count().label("tasks"),
        func.count(Task.slot).label("held"),
        func.count().filter(Task.kind == "deliver", Task.slot.is_(None)).label("deliveries"),
        func.count().filter(Task.gave_way).label("gave_way"),
    )
    query = (
        query.where(Task.queue == queue).group_by(Task.owner, Task.job_id, WORK).order_by(func.min(Task.id))
    )
    rows, held = session.execute(query).all(), Counter[str]()
    for row in rows:
        held[row.owner] += row.held
    waiting = [row for row in rows if row.held < row.tasks]
    if waiting[1:]:
        leads = _leads(session, queue)
        waiting.sort(key=lambda row: (row.held, leads.get((row.owner, row.work), 0)))
        waiting.sort(key=lambda row: (not row.deliveries, held[row.owner], leads.get((row.owner, ALL), 0)))
    return [
        Turn(r.owner, r.job_id, r.work, bool(r.deliveries), bool(r.gave_way), r.held, held[r.owner])
        for r in waiting
    ]


def _leads(session: Session, queue: str) -> dict[tuple[str, str], float]:
    rows = session.execute(select(Share.owner, Share.work, Share.lead).where(Share.queue == queue))
    return {(owner, work): lead for owner, work, lead in rows}


def charge(session: Session, task: Task, seconds: float) -> None:
    rows = [
        {"queue": task.queue, "owner": task.owner, "work": work, "lead": seconds}
        for work in (ALL, task.job_id or task.kind)
    ]
    upsert(session, Share, rows, {"lead": Share.lead + seconds})


def level(session: Session) -> None:
    """Take the least served rival's lead off all, and forget those who then have none."""
    for queue in session.scalars(select(Share.queue).distinct()).all():
        # A job whose next trainings are being planned has none queued, and must keep its place.
        present = (Task.queue == queue) | (Task.job_id.is_not(None) & (Task.queue != "external"))
        rivals = session.execute(select(Task.owner, WORK).where(present).distinct()).all()
        leads = _leads(session, queue)
        for (owner, work), lead in leads.items():
            peers = [(name, own if work else ALL) for name, own in rivals if name == owner or not work]
            least = min((leads.get(peer, 0) for peer in peers), default=lead)
            share = (Share.queue == queue, Share.owner == owner, Share.work == work)
            if least >= lead:
                changed(session, delete(Share).where(*share))
            elif least:
                changed(session, update(Share).where(*share).values(lead=Share.lead - least))
