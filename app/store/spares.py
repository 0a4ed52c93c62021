"""What must not wait for a long training. A worker starts spare slots for it, which end when they are idle.

A training on a regular slot is never interrupted. One on a spare slot may have to give way, once.
"""

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from app.search.config import DEFAULT_SECONDS
from app.store import batches, jobs, shares, slots, tasks
from app.store.database import Now, changed, now
from app.store.tables import Job, Slot, Task

QUEUE = "spare"
LONG_SECONDS = 2
"""A slot that has had its task for this long is not about to be free."""
SECONDS_BEFORE_GIVING_WAY = 10


def turns(session: Session) -> list[shares.Turn]:
    """Deliveries, jobs whose time is up, and owners who have no slot at all, or none for their batches."""
    if not are_taken(session, "train"):
        return []
    overdue = _overdue(session)
    return [
        turn
        for turn in shares.turns(session, "train")
        if turn.delivers or turn.job_id in overdue or not (_slots_for(turn) or turn.gave_way)
    ]


def _slots_for(turn: shares.Turn) -> int:
    return turn.own_slots if turn.work == batches.TASK else turn.owners_slots


def are_taken(session: Session, queue: str) -> bool:
    """Whether it has slots, and long tasks hold them all."""
    long = select(Task.slot).where(Task.slot.is_not(None), Task.claimed_at < Now() - LONG_SECONDS)
    counts = select(func.count(), func.count().filter(Slot.id.in_(long)))
    live, taken = session.execute(counts.where(Slot.queue == queue, slots.alive())).one()
    return 0 < live == taken


def _overdue(session: Session) -> set[str]:
    """A slot only has to skip their trainings, and then they deliver."""
    first = select(func.min(Task.id)).where(Task.kind == "train", Task.slot.is_(None)).group_by(Task.job_id)
    moment = now(session)
    return {
        job.id
        for job, request in session.execute(select(Job, Task.request).join(Task).where(Task.id.in_(first)))
        if request["deadline"] and not request["replays"]
        if jobs.spent(job, moment).seconds > request["deadline"]
    }


def make_way(session: Session, slot_ids: list[str], *, for_a_delivery: bool) -> Task | None:
    """Queue the task again that loses the least by it. A short job's gives way only to a delivery."""
    patience = LONG_SECONDS if for_a_delivery else SECONDS_BEFORE_GIVING_WAY
    held = (Task.slot.in_(slot_ids), Task.kind != "deliver", Task.claimed_at < Now() - patience)
    rows = session.execute(select(Task, Job.budget).outerjoin(Job).where(*held)).all()
    options = [(_is_short(budget), task) for task, budget in rows if for_a_delivery or not _is_short(budget)]
    if not options:
        return None
    short, task = min(options, key=lambda option: (option[0], -option[1].claimed_at))
    changed(session, update(Task).where(Task.id == task.id).values(gave_way=not short))
    tasks.hand_back(session, task)
    return task


def _is_short(budget: dict[str, float | None] | None) -> bool:
    return 0 < ((budget or {}).get("seconds") or 0) <= DEFAULT_SECONDS
