"""Recovery from lost messages and lost workers. Every supervisor runs it; twice does no harm."""

import time

import psutil
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app import broker
from app.settings import settings
from app.store import jobs, leftovers, offers, shares, slots, tasks
from app.store.database import Now, autocommitting, reading, writing
from app.store.tables import Slot, Task

FORGET_SLOTS_AFTER = 3600
SECONDS_FOR_ITS_SUPERVISOR = 2


class Reconciler:
    def __init__(self) -> None:
        self.steady_since = self.wrote_at = time.monotonic()
        self.running_since: float | None = None

    def steady_for(self) -> float:
        """How long this process has been writing to the database without a break."""
        return self.wrote_at - self.steady_since

    def blocked_for(self) -> float:
        """How long the present run has taken."""
        started = self.running_since
        return time.monotonic() - started if started else 0.0

    def run(self, supervised: list[str], *, recycling: bool = False) -> None:
        """The caller answers for the deaths of the `supervised` slots.

        Jobs' clocks stand still without workers, but not for a slot that is only `recycling` itself.
        """
        self.running_since = self.running_since or time.monotonic()
        with writing() as session:
            self._recover(session, supervised)
            live = slots.counts(session)
            jobs.tick(session, [queue for queue, count in live.items() if count or recycling])
            offers.reconcile(session)
        with autocommitting() as session:
            shares.level(session)
        with reading() as session:
            idle = slots.counts(session, idle=True)
            waiting = {queue: tasks.queued(session, queue, count) for queue, count in idle.items() if count}
        for queue, task_ids in waiting.items():
            broker.announce(queue, task_ids)
        self.running_since = None

    def _recover(self, session: Session, supervised: list[str]) -> None:
        session.execute(delete(Slot).where(Slot.seen_at < Now() - FORGET_SLOTS_AFTER))
        lease, moment = settings().lease_seconds, time.monotonic()
        if moment - self.wrote_at > lease * 0.75:
            self.steady_since = moment
        self.wrote_at = moment
        if dead := _dead_here(session, supervised):
            slots.retire(session, dead, "loss")
        # Nobody could renew during an outage, so after one every holder gets a whole lease to do so.
        if self.steady_for() > lease and tasks.requeue(session, Task.lease_ends < Now(), "loss"):
            leftovers.condemn(session, leftovers.DRAFTS)


def _dead_here(session: Session, supervised: list[str]) -> list[str]:
    """After a crash on this machine there is no need to wait for leases to end."""
    local = select(Slot.id, Slot.pid).where(Slot.machine == slots.machine(), Slot.id.not_in(supervised))
    # A slot's own supervisor knows why it ended, so it gets the first chance to say.
    local = local.where(Slot.seen_at < Now() - SECONDS_FOR_ITS_SUPERVISOR)
    return [slot_id for slot_id, pid in session.execute(local) if not _runs(pid)]


def _runs(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
