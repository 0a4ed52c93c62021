"""A job's life: its clock, and the moves between its statuses."""

from collections.abc import Collection
from dataclasses import asdict

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from app.errors import Conflict, NotFound, TooMany, quoted
from app.modules.probes import pretrained_in
from app.search.config import Budget
from app.search.records import Search, Spent, Tally
from app.settings import settings
from app.store import files, leftovers, tasks, usage
from app.store.database import changed, now, reading, writing
from app.store.tables import Candidate, Job, Model, Task, Trial

OPEN = ("queued", "running")
LONGEST_TICK = 3.0
"""A longer gap between two ticks of a job's clock means that the service was down."""
NOTABLE_WAIT = 0.1
"""As a share of a timed job's budget."""
DEATH = "A worker process died while working on the job."


def get(session: Session, owner: str, job_id: str, *, lock: bool = False) -> Job:
    query = select(Job).where(Job.id == job_id, Job.owner == owner)
    if (job := session.scalar(query.with_for_update() if lock else query)) is None:
        raise NotFound(f"There is no job {quoted(job_id)}.")
    return job


def of_task(session: Session, task: Task, *, lock: bool = False) -> Job:
    query = select(Job).where(Job.id == task.job_id)
    if (job := session.scalar(query.with_for_update() if lock else query)) is None:
        raise tasks.LeaseLost
    return job


def finish_task(session: Session, task: Task) -> Job:
    """Lock the task's job and end the task, or raise `LeaseLost`."""
    job = of_task(session, task, lock=True)
    tasks.finish(session, task)
    return job


def count_open(session: Session, which: ColumnElement[bool]) -> int:
    return session.execute(select(func.count()).where(Job.status.in_(OPEN), which)).scalar_one()


def check_room(session: Session, owner: str) -> None:
    usage.lock(session, owner)
    if count_open(session, Job.owner == owner) >= (limit := settings().max_open_jobs):
        raise TooMany(f"You have {limit} open jobs, which is the limit. Wait for one to end, or cancel one.")
    usage.check_room(session, owner)


def elapsed(job: Job, moment: float) -> float:
    if job.clock_at is None:
        return job.elapsed
    return job.elapsed + min(max(moment - job.clock_at, 0), LONGEST_TICK)


def spent(job: Job, moment: float) -> Spent:
    before = Spent(**job.spent_before)
    return Spent(
        job.generation - before.generations,
        job.evaluated - before.candidates,
        elapsed(job, moment) - before.seconds,
    )


def queues_needed(job: Job) -> tuple[tasks.Queue, ...]:
    return ("control",) if job.is_external else ("control", "train")


def tick(session: Session, served: Collection[str]) -> None:
    """Move the clocks of running jobs on, unless a queue that they need is not served."""
    moment, stalled = now(session), _stalled(session)
    for job in session.scalars(select(Job).where(Job.status == "running").with_for_update(skip_locked=True)):
        working = all(queue in served for queue in queues_needed(job))
        if working and job.id in stalled:
            job.waited += elapsed(job, moment) - job.elapsed
        job.elapsed = elapsed(job, moment) if working else job.elapsed
        job.clock_at = moment if working else None


def _stalled(session: Session) -> set[str | None]:
    """Jobs that want a training slot and have none, while others do."""
    held = select(Task.job_id, func.count(Task.slot)).where(Task.queue == "train").group_by(Task.job_id)
    counts = dict(session.execute(held).all())
    return {job_id for job_id, count in counts.items() if not count} if any(counts.values()) else set()


def start(job: Job, moment: float) -> None:
    """A job's clock starts with its first training, not while it waits for a slot."""
    if job.status == "queued":
        job.status, job.clock_at, job.started_at = "running", moment, job.started_at or moment


def begin(session: Session, job: Job) -> list[int]:
    """Returns the task for the control queue, if that comes first. Idle slots find the others unasked."""
    inherits = job.warm_start and job.start["weights"] is None and not job.is_external
    if not (inherits or pretrained_in(job.config["modules"])):
        return advance(session, job)
    tasks.add(session, "train", "inherit" if inherits else "download", job.id, [{}])
    return []


def advance(session: Session, job: Job) -> list[int]:
    return tasks.add(session, "control", "advance", job.id, [{}])


def deliver(session: Session, job: Job) -> list[int]:
    """An external job's networks were trained by its callers, so it has no model."""
    if job.is_external:
        if job.status in OPEN:
            end(session, job, "succeeded")
        return []
    job.stage = "delivery"
    return tasks.add(session, "train", "deliver", job.id, [{}])


def end(session: Session, job: Job, status: str, error: str | None = None) -> None:
    moment = now(session)
    job.elapsed, job.clock_at, job.finished_at = elapsed(job, moment), None, moment
    job.status, job.stage, job.error = status, None, error
    session.execute(delete(Task).where(Task.job_id == job.id))
    drop_untrained(session, job)
    leftovers.condemn(session, files.job_folder(job.id))
    _note_wait(job)


def _note_wait(job: Job) -> None:
    if (total := job.budget.get("seconds")) and job.waited > max(NOTABLE_WAIT * total, LONGEST_TICK):
        note = f"For {job.waited:.0f} s of its budget of {total:g} s, other work held every training slot."
        job.notes = [*job.notes, note]
    job.waited = 0


def note_death(session: Session, slot_id: str, cause: str) -> None:
    """On the slot's task, for its error if it keeps dying; and on the job, as the next try may succeed."""
    theirs = Job.id.in_(select(Task.job_id).where(Task.slot == slot_id))
    for job in session.scalars(select(Job).where(theirs).with_for_update()):
        job.notes = [*(note for note in job.notes if not note.startswith(DEATH)), f"{DEATH} {cause}"]
    changed(session, update(Task).where(Task.slot == slot_id).values(death=cause))


def remove(owner: str, job_id: str) -> None:
    with writing() as session:
        session.delete(get(session, owner, job_id, lock=True))
        leftovers.condemn(session, files.job_folder(job_id))
    leftovers.clear(files.job_folder(job_id))


def drop_untrained(session: Session, job: Job, *which: ColumnElement[bool]) -> None:
    untrained = update(Candidate).where(Candidate.job_id == job.id, Candidate.status.in_(OPEN), *which)
    session.execute(untrained.values(status="cancelled"))


def cancel(session: Session, job: Job) -> list[int]:
    """Stop at once. Returns the task that delivers the best model so far, if there is one."""
    if job.status == "cancelled":
        return []
    if job.status not in OPEN:
        raise Conflict(f"The job has already {job.status}.")
    end(session, job, "cancelled")
    job.stop_reason = "cancelled"
    return deliver(session, job) if job.best else []


def resume(session: Session, job: Job, budget: Budget | None) -> list[int]:
    """A new budget counts from now. Without one, a job finishes its last budget, or else gets it again."""
    if job.status in OPEN:
        raise Conflict(f"The job is still {job.status}.")
    check_room(session, job.owner)
    search = Search.model_validate(job.search) if job.search else None
    if budget or job.status == "succeeded" or job.stop_reason == "all_failed" or job.best is None:
        generations = _generations_tried(session, job, search) if search else job.generation
        job.spent_before = asdict(Spent(generations, job.evaluated, job.elapsed))
    if budget:
        job.budget = budget.bounded().model_dump()
    if search:
        job.search = search.reopened(tally(session, job)).model_dump(mode="json")
    session.execute(delete(Task).where(Task.job_id == job.id))
    job.status, job.stage, job.stop_reason, job.error, job.finished_at = "queued", None, None, None, None
    return begin(session, job)


def _generations_tried(session: Session, job: Job, search: Search) -> int:
    """A generation that has not ended, but has no candidate left to try, belongs to the budget before."""
    untried = (
        Candidate.job_id == job.id,
        Candidate.generation >= job.generation,
        Candidate.status == "cancelled",
    )
    first = session.scalar(select(func.min(Candidate.generation)).where(*untried))
    return job.generation + len(search.generations) - bool(search.vacancies) if first is None else first


def tally(session: Session, job: Job) -> Tally:
    counts = select(func.count(), func.count(Trial.failure)).where(Trial.job_id == job.id)
    trained, failed = session.execute(counts).one()
    return Tally(succeeded=trained - failed, failed=failed)


def model(model_id: str) -> Model:
    with reading() as session:
        if (found := session.get(Model, model_id)) is None:
            raise NotFound("The job was deleted.")
        return found
