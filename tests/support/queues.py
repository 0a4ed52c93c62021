"""Jobs, tasks and slots as bare rows."""

from sqlalchemy import update

from app.store import keys, slots, tasks
from app.store.database import writing
from app.store.tables import Job, Task


def job_with_tasks(count, owner="any", kind="train", request=None, **columns):
    texts = dict.fromkeys(("name", "request_digest", "dataset"), "any")
    job = Job(**texts, owner=owner, profile={}, config={}, start={}, notes=[], **{"budget": {}} | columns)
    with writing() as session:
        session.add(job)
        session.flush()
        if count:
            tasks.add(session, "train", kind, job.id, [request or {"deadline": None}] * count)
    return job.id


def report(slot, queue="train"):
    with writing() as session:
        slots.beat(session, slot, {"queue": queue, "host": "", "pid": 0, "device": "cpu", "module_types": []})


def claim(slot="slot", queue="train"):
    with writing() as session:
        return tasks.claim(session, queue, slot)


def age_tasks(seconds):
    with writing() as session:
        session.execute(update(Task).values(claimed_at=Task.claimed_at - seconds))


def key_of(owner):
    with writing() as session:
        return {"Authorization": f"Bearer {keys.issue(session, owner, owner, 'full')}"}
