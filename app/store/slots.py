"""Workers' heartbeats."""

import socket
from functools import cache
from pathlib import Path

from sqlalchemy import ColumnElement, delete, func, insert, select, update
from sqlalchemy.orm import Session

from app.modules.base import Description
from app.modules.builtin import BUILT_IN
from app.settings import settings
from app.store import leftovers, tasks
from app.store.database import Now, changed
from app.store.tables import Json, Slot, Task


def alive() -> ColumnElement[bool]:
    return Slot.seen_at > Now() - settings().lease_seconds


@cache
def machine() -> str:
    """Equal where process ids mean the same. Containers can share a host name and not their processes."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()


def beat(session: Session, slot_id: str, details: Json) -> None:
    if not changed(session, update(Slot).where(Slot.id == slot_id).values(seen_at=Now())):
        session.execute(insert(Slot).values(id=slot_id, machine=machine(), **details))


def retire(session: Session, slot_ids: list[str], blame: tasks.Blame) -> None:
    """Forget slots that have ended, and queue their work again."""
    session.execute(delete(Slot).where(Slot.id.in_(slot_ids)))
    tasks.requeue(session, Task.slot.in_(slot_ids), blame)
    leftovers.condemn(session, leftovers.DRAFTS)


def living(session: Session) -> set[str]:
    return set(session.scalars(select(Slot.id).where(alive())))


def silent(session: Session, seconds: float) -> set[str]:
    return set(session.scalars(select(Slot.id).where(Slot.seen_at < Now() - seconds)))


def count_here(session: Session) -> int:
    return session.execute(select(func.count()).where(Slot.machine == machine(), alive())).scalar_one()


def counts(session: Session, *, idle: bool = False) -> dict[str, int]:
    """Live slots by queue."""
    query = select(Slot.queue, func.count()).where(alive()).group_by(Slot.queue)
    if idle:
        query = query.where(Slot.id.not_in(select(Task.slot).where(Task.slot.is_not(None))))
    return dict.fromkeys(tasks.QUEUES, 0) | dict(session.execute(query).all())


def gigaflops(session: Session) -> float | None:
    """The mean of the live training slots."""
    mean: float | None = session.scalar(select(func.avg(Slot.gigaflops)).where(alive()))
    return mean


def catalog(session: Session) -> dict[str, Description]:
    """The built-in module types, and the plug-ins that control workers have reported."""
    reports = session.scalars(select(Slot.module_types).where(Slot.queue == "control").order_by(Slot.id))
    plugins = {entry["name"]: Description.model_validate(entry) for report in reports for entry in report}
    return {name: module_type.describe() for name, module_type in BUILT_IN.items()} | plugins
