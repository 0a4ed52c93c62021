"""Recovery from lost messages and lost workers. Every `neatwork worker` runs it; twice does no harm."""

import socket

import psutil
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app import broker
from app.store import jobs, slots, tasks
from app.store.database import Now, writing
from app.store.tables import Slot, Task

FORGET_SLOTS_AFTER = 3600


def reconcile() -> None:
    with writing() as session:
        slots.retire(session, _dead_here(session), crashed=True)
        tasks.requeue(session, Task.lease_ends < Now(), crashed=True)
        session.execute(delete(Slot).where(Slot.seen_at < Now() - FORGET_SLOTS_AFTER))
    with writing() as session:
        live = slots.counts(session)
        jobs.tick(session, working=bool(live["train"] and live["control"]))
        waiting = {
            queue: tasks.queued(session, queue, idle)
            for queue, idle in slots.counts(session, idle=True).items()
        }
    for queue, task_ids in waiting.items():
        broker.announce(queue, task_ids)


def _dead_here(session: Session) -> list[str]:
    """After a crash on this machine there is no need to wait for leases to end."""
    local = session.execute(select(Slot.id, Slot.pid).where(Slot.host == socket.gethostname()))
    return [slot_id for slot_id, pid in local if not _runs(pid)]


def _runs(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
