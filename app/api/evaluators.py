"""Ask and tell: how external callers score a job's networks."""

from functools import partial
from typing import Annotated, Any, Self

from fastapi import BackgroundTasks, Query
from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy.orm import Session

from app import broker
from app.api.candidates import Buildable, buildable
from app.api.guard import Owner, v1_router
from app.api.job_view import Status
from app.api.waiting import poll
from app.errors import Conflict, NotFound, quoted
from app.evolution.records import Form
from app.search.config import LARGEST_FITNESS, JobConfig
from app.store import ids, jobs, offers, tables
from app.store.database import reading, writing

router = v1_router("external evaluators")

LONGEST_ERROR = 2000


class Offer(Buildable):
    id: str = Field(description="Of the trial.")
    lease_seconds: float = Field(description="Without a heartbeat or a tell by then, it is handed out again.")


class Offers(BaseModel):
    items: list[Offer] = Field(description="Empty if none came in time, or the job has ended.")
    status: Status = Field(description="Of the job.")


class Heartbeat(Form):
    trial: str = Field(max_length=200)


class Outcome(Heartbeat):
    model_config = ConfigDict(allow_inf_nan=True)

    fitness: float | None = Field(None, description="Higher is better. NaN or null fails the trial.")
    error: str | None = Field(None, description="Why the network could not be scored.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.error is not None and self.fitness is not None:
            raise ValueError("Give fitness or error, not both")
        if self.error is None and "fitness" not in self.model_fields_set:
            raise ValueError("Give fitness or error")
        return self

    def as_recorded(self) -> dict[str, Any]:
        if self.error is not None:
            return {"failure": "error", "error": self.error[:LONGEST_ERROR]}
        if self.fitness is not None and abs(self.fitness) <= LARGEST_FITNESS:
            return {"fitness": self.fitness}
        return {"failure": "diverged", "error": f"Its fitness is not a number within ±{LARGEST_FITNESS:g}."}


class Receipt(BaseModel):
    counted: bool = Field(description="False if the trial had ended: by an earlier tell, or with its job.")


class Hold(BaseModel):
    held: bool = Field(description="False once the trial has ended, so that its score is of no more use.")


@router.post("/jobs/{job_id}/ask")
async def ask(
    job_id: str,
    owner: Owner,
    wait: Annotated[float, Query(ge=0, le=600, description="The most seconds to wait for a trial.")] = 0,
    count: Annotated[int, Query(ge=1, le=1000, description="The most trials to take.")] = 1,
) -> Offers:
    """Lease untrained networks to score."""
    return await poll(
        partial(_take, job_id, owner, count), lambda got: bool(got.items) or got.status not in jobs.OPEN, wait
    )


def _take(job_id: str, owner: str, count: int) -> Offers:
    """Waiting callers only read, so that they do not keep the job locked."""
    with reading() as session:
        job, _ = _external_job(session, owner, job_id)
        if not offers.exist(session, job, held=False):
            return Offers.model_validate({"items": [], "status": job.status})
    with writing() as session:
        job, config = _external_job(session, owner, job_id, lock=True)
        items = [_offer(session, job, config, task) for task in offers.hand_out(session, job, config, count)]
        return Offers.model_validate({"items": items, "status": job.status})


def _offer(session: Session, job: tables.Job, config: JobConfig, task: tables.Task) -> Offer:
    order = offers.order_of(task)
    return Offer(
        **dict(buildable(config, session.get_one(tables.Candidate, (job.id, order.candidate)))),
        id=ids.public(job.id, "trial", order.number),
        lease_seconds=offers.lease_seconds(config, task),
    )


@router.post("/jobs/{job_id}/tell")
def tell(job_id: str, request: Outcome, owner: Owner, after_reply: BackgroundTasks) -> Receipt:
    """The first word on a trial counts, even after its lease has ended."""
    with writing() as session:
        job, config = _external_job(session, owner, job_id, lock=True)
        if task := _open_trial(session, job, request.trial):
            advancing = offers.settle(session, job, config, task, **request.as_recorded())
            after_reply.add_task(broker.announce, "control", advancing)
    return Receipt(counted=task is not None)


@router.post("/jobs/{job_id}/heartbeat")
def heartbeat(job_id: str, request: Heartbeat, owner: Owner) -> Hold:
    """Renew a trial's lease."""
    with writing() as session:
        job, config = _external_job(session, owner, job_id, lock=True)
        if task := _open_trial(session, job, request.trial):
            offers.renew(session, config, task)
    return Hold(held=task is not None)


def _external_job(
    session: Session, owner: str, job_id: str, *, lock: bool = False
) -> tuple[tables.Job, JobConfig]:
    if not (job := jobs.get(session, owner, job_id, lock=lock)).is_external:
        raise Conflict('The service scores this job\'s networks. Start a job with `"evaluator": "external"`.')
    return job, JobConfig.model_validate(job.config)


def _open_trial(session: Session, job: tables.Job, trial_id: str) -> tables.Task | None:
    job_id, number = ids.parse(trial_id, "trial")
    task = offers.find(session, job, number) if job_id == job.id and number < 2**31 else None
    if not task and not (job_id == job.id and job.search and 0 < number <= job.search["last_order"]):
        raise NotFound(f"The job has no trial {quoted(trial_id)}.")
    return task
