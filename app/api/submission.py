"""Creating a job."""

import hashlib
import json
from functools import partial
from typing import Annotated

from fastapi import BackgroundTasks, Body, Header, Response
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app import broker
from app.api import warm_starts
from app.api.guard import Owner, v1_router
from app.api.job_view import Job, viewer
from app.api.problems import documented
from app.datasets.profile import Profile, Split
from app.errors import Invalid
from app.search import external, memory, warm_start
from app.search.config import Budget, Settings, Start
from app.search.resolve import resolve
from app.store import datasets, jobs, slots, tables
from app.store.database import reading, writing
from app.tfne import submission as tfne
from app.tfne.submission import parsed

router = v1_router("jobs")


class JobRequest(tfne.Files, Settings):
    dataset: str | None = Field(
        None, max_length=200, description="The id of an upload, or the name of a built-in data set."
    )
    name: str | None = Field(None, max_length=200)
    budget: Budget = Budget()
    warm_start: str | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="An earlier job on the same target, to take settings, genomes and weights from.",
    )


_UNEXAMINED = Split(
    method="random",
    reason="The rows are drawn at random, stratified by the target. This upload is from release 0.1: "
    "upload the file again to have it checked for copies, entities and dates.",
)
EXAMPLES = [
    {"dataset": "digits", "budget": {"seconds": 30}},
    {
        "dataset": "iris",
        "strategy": "classic",
        "budget": {"generations": 3},
        "modules": {
            "DenseDropout": {"units": {"min": 8, "max": 64, "step": 8}, "activation": ["relu", "tanh"]}
        },
    },
    {"evaluator": "external", "input_shape": [4], "output_shape": [2], "budget": {"candidates": 500}},
]


@router.post("/jobs", status_code=202, responses=documented(429))
def create_job(
    request: Annotated[JobRequest, Body(examples=EXAMPLES)],
    owner: Owner,
    response: Response,
    after_reply: BackgroundTasks,
    idempotency_key: Annotated[str | None, Header(max_length=200)] = None,
) -> Job:
    """Start a search. The same `Idempotency-Key` with the same body returns the first job again."""
    digest = hashlib.sha256(
        json.dumps(request.model_dump(exclude_unset=True), sort_keys=True).encode()
    ).hexdigest()
    with reading() as session:
        job = _earlier(session, owner, idempotency_key) or _new_job(session, owner, request)
    if job.id is None:
        job.idempotency_key, job.request_digest = idempotency_key or None, digest
        job, task_ids = _store(job)
        after_reply.add_task(broker.announce, "control", task_ids)
    if job.request_digest != digest:
        raise Invalid(f"It was used for job {job.id}, with another body. Use a new key.", "Idempotency-Key")
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    with reading() as session:
        return viewer(session)(jobs.get(session, owner, job.id))


def _earlier(session: Session, owner: str, key: str | None) -> tables.Job | None:
    query = select(tables.Job).where(tables.Job.owner == owner, tables.Job.idempotency_key == key)
    return session.scalar(query) if key else None


def _new_job(session: Session, owner: str, request: JobRequest) -> tables.Job:
    earlier = warm_starts.earlier_job(session, owner, request.warm_start) if request.warm_start else None
    request = _after(session, earlier, request) if earlier else request
    (name, profile), catalog = _data(session, owner, request), slots.catalog(session)
    if earlier:
        warm_start.check(Profile.model_validate(earlier.profile), profile)
    budget, trainers = request.budget_for(request.budget).bounded(), slots.counts(session)["train"]
    resolved = partial(
        resolve,
        budget=budget,
        profile=profile,
        catalog=catalog,
        slots=trainers,
        gigaflops=slots.gigaflops(session),
    )
    if request.has_tfne_files():
        config, start, notes = tfne.prepare(request, request, profile, catalog, resolved)
    else:
        config = resolved(request)
        start, notes = warm_starts.start_from(session, earlier, config) if earlier else (Start(), [])
    if not request.is_external:
        memory.check(request, config, profile)
    return tables.Job(
        owner=owner,
        name=request.name or name,
        dataset=request.dataset or "",
        warm_start=request.warm_start,
        profile=profile.model_dump(mode="json"),
        config=config.model_dump(mode="json"),
        budget=budget.model_dump(),
        start=start.model_dump(mode="json"),
        notes=[*profile.warnings, *memory.notes(config, profile), *notes],
    )


def _after(session: Session, earlier: tables.Job, request: JobRequest) -> JobRequest:
    if request.has_tfne_files():
        raise Invalid("It cannot be combined with TFNE's files.", "warm_start")
    inherited = warm_starts.settings_after(session, earlier, request)
    return parsed(JobRequest, request.model_dump(exclude_unset=True) | inherited, "")


def _data(session: Session, owner: str, request: JobRequest) -> tuple[str, Profile]:
    """Its name and profile."""
    if request.is_external:
        if request.dataset is not None:
            raise Invalid("An external evaluator has its own data. Leave it out.", "dataset")
        return "external evaluator", external.profile(request)
    if request.dataset is None:
        raise Invalid("It is required, unless `evaluator` is external.", "dataset")
    profile = datasets.profile(session, owner, request.dataset)
    upload = session.get(tables.Dataset, request.dataset)
    examined = profile.model_copy(
        update={"split": profile.split or _UNEXAMINED, "most_test_rows": memory.most_test_rows(profile)}
    )
    return upload.name if upload else request.dataset, examined


def enqueue(session: Session, job: tables.Job) -> list[int]:
    """Returns the task that starts the job."""
    jobs.check_room(session, job.owner)
    if not job.is_external:
        datasets.profile(session, job.owner, job.dataset)
    session.add(job)
    session.flush()
    return jobs.begin(session, job)


def _store(job: tables.Job) -> tuple[tables.Job, list[int]]:
    try:
        with writing() as session:
            return job, enqueue(session, job)
    except IntegrityError:
        with reading() as session:
            if twin := _earlier(session, job.owner, job.idempotency_key):
                return twin, []
        raise
