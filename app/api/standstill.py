"""Why a job or a batch prediction stands still. Of other owners it says only that they exist."""

from collections.abc import Sequence
from functools import cached_property

from sqlalchemy import Row, func, select
from sqlalchemy.orm import Session

from app.store import files, jobs, offers, slots
from app.store.database import now
from app.store.tables import Job, Slot, Task

QUIET_SECONDS = 3
"""Shorter pauses are the ordinary taking of turns, or a caller's between a tell and its next ask."""
SILENT_SECONDS = 5
SECONDS_TO_FAIL_AGAIN = 10
TRYING = "The job keeps trying, and loses nothing."
SILENT = "Its worker has stopped answering. Another takes over when the lease ends."
Work = Sequence[Row[str, str, int, float, str | None]]
"""A job's tasks, summed up for each queue and kind."""


class Standstill:
    def __init__(self, session: Session) -> None:
        self.session, self.moment = session, now(session)

    @cached_property
    def _live(self) -> dict[str, int]:
        return slots.counts(self.session)

    @cached_property
    def _trouble(self) -> str | None:
        """As this process sees it. On a full disk, workers may be unable to report anything."""
        return files.trouble()

    def reason(self, job: Job) -> str | None:
        """A job that has ended has a stage while its model is still to come."""
        if job.status not in jobs.OPEN and not job.stage:
            return None
        work = self._work(job)
        return (
            self._disk(job, work)
            or self._no_worker(job)
            or self._outage(work)
            or self._silence(work)
            or _download(work)
            or self._no_caller(job)
            or self._behind(job, work)
        )

    def of_a_turn(self, task: Task | None) -> str | None:
        """Of a batch prediction."""
        if not self._live["train"]:
            return self._trouble or "No training worker is running. Start one with `neatwork worker`."
        if task is None:
            return None
        if self._is_silent(self.session.scalar(select(Slot.seen_at).filter_by(id=task.slot))):
            return SILENT
        if task.slot and (task.claimed_at or 0) < self.moment - SECONDS_TO_FAIL_AGAIN:
            return None
        if outage := task.outage or (task.slot is None and self._trouble):
            return f"{outage} It keeps trying."
        busy = task.slot is None and not slots.counts(self.session, idle=True)["train"]
        return "Every training slot is busy with other work." if busy else None

    def _work(self, job: Job) -> Work:
        failing = Task.slot.is_(None) | (Task.claimed_at > self.moment - SECONDS_TO_FAIL_AGAIN)
        query = select(
            Task.queue,
            Task.kind,
            func.count(Task.slot).label("held"),
            func.max(Slot.seen_at).label("seen_at"),
            func.max(Task.outage).filter(failing).label("outage"),
        )
        query = query.outerjoin(Slot, Slot.id == Task.slot).where(Task.job_id == job.id)
        return self.session.execute(query.group_by(Task.queue, Task.kind)).all()

    def _disk(self, job: Job, work: Work) -> str | None:
        stuck = self._no_worker(job) or not any(each.held for each in work)
        return f"{self._trouble} {TRYING}" if stuck and self._trouble else None

    def _no_worker(self, job: Job) -> str | None:
        needed = jobs.queues_needed(job) if job.status in jobs.OPEN else ("train",)
        if missing := " or ".join(queue for queue in needed if not self._live[queue]):
            return f"No {missing} worker is running. Start one with `neatwork worker`."
        return None

    def _outage(self, work: Work) -> str | None:
        cause = next((each.outage for each in work if each.outage), None)
        return cause and f"{cause} {TRYING}"

    def _silence(self, work: Work) -> str | None:
        held = [each for each in work if each.held]
        return SILENT if held and all(self._is_silent(each.seen_at) for each in held) else None

    def _is_silent(self, seen_at: float | None) -> bool:
        return seen_at is not None and seen_at < self.moment - SILENT_SECONDS

    def _no_caller(self, job: Job) -> str | None:
        quiet = self.moment - job.served_at > QUIET_SECONDS
        if job.is_external and quiet and offers.are_unclaimed(self.session, job):
            return "No caller is scoring its networks. Call `ask` and `tell`, or `evolve` in Python."
        return None

    def _behind(self, job: Job, work: Work) -> str | None:
        queues = {each.queue for each in work} - {offers.QUEUE}
        if not queues or any(each.held for each in work):
            return None
        queue = "train" if "train" in queues else "control"
        taking_turns = self.moment - max(job.served_at, job.created_at) < QUIET_SECONDS
        if taking_turns and (job.status == "running" or queue == "control"):
            return None
        holders = (
            select(Task.owner).join(Slot, Slot.id == Task.slot).where(Slot.queue == queue, slots.alive())
        )
        owners = self.session.scalars(holders).all()
        if len(owners) < self._live[queue]:
            return None
        whose = "your other work" if set(owners) == {job.owner} else "other work"
        slot = "training" if queue == "train" else "control"
        return f"Every {slot} slot is busy with {whose}. The job is waiting for its turn."


def _download(work: Work) -> str | None:
    if any(each.kind == "download" and each.held for each in work):
        return "A pretrained network is being downloaded. The job's clock starts after that."
    return None
