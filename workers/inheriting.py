"""The `inherit` task of a warm start: find the rows that the earlier job learnt, and copy its weights.

Weights are taken only with splits that hold out none of those rows. Like `download`, it comes before any task
that calls `setup`, as it changes the job's profile.
"""

from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import undefer

from app import broker
from app.datasets import builtin, succession
from app.datasets.profile import Data, Profile
from app.datasets.succession import LEARNT_BEFORE, History
from app.search.config import JobConfig, Start
from app.search.trial import NETWORK, digest, family
from app.store import datasets, files, jobs
from app.store.database import reading, writing
from app.store.tables import Job, Task, Trial
from workers.jobs import fail_job
from workers.lease import Lease

TESTED_AFRESH = "No test row is one that the earlier job learnt."


@dataclass(frozen=True)
class Estate:
    note: str
    roles: str | None = None
    weights: dict[str, str] = field(default_factory=dict)
    """Keys of files, the weights' by their genomes' digests."""


def run(lease: Lease) -> None:
    with reading() as session:
        job = session.get(Job, lease.task.job_id, options=[undefer("*")])
        earlier = job and session.get(Job, job.warm_start, options=[undefer("*")])
    estate = _afresh("the earlier job or its upload was deleted")
    with suppress(files.Missing):
        estate = _estate(job, earlier) if job and earlier else estate
    with writing() as session:
        job = jobs.finish_task(session, lease.task)
        job.profile = job.profile | {"roles": estate.roles}
        job.start = job.start | {"weights": estate.weights}
        job.notes = [*job.notes, estate.note]
        advancing = jobs.begin(session, job)
    broker.announce("control", advancing)


def fail(task: Task, failure: str, message: str) -> None:
    fail_job(task, f"The warm start failed. {message}")


def _afresh(reason: str, roles: str | None = None) -> Estate:
    return Estate(
        f"Every model is trained from scratch, as {reason}. {TESTED_AFRESH * bool(roles)}".strip(), roles
    )


def _estate(job: Job, earlier: Job) -> Estate:
    profile, before = (Profile.model_validate(each.profile) for each in (job, earlier))
    if job.dataset in builtin.PROFILES or not succession.are_comparable(before, profile):
        return _afresh("the earlier job's rows cannot be recognised in this data")
    config, data = JobConfig.model_validate(job.config), datasets.load(job.dataset, profile)
    history = History.of(datasets.load(earlier.dataset, before), earlier.config["seed"])
    weights = _kept_weights(job, earlier)
    obstacle = _obstacle(config, before, profile, weights)
    if not obstacle and (roles := _stored_roles(job, data, history, validation_too=True)):
        note = "Its networks go on from their weights. No validation or test row is one that those learnt."
        return Estate(note, roles, {own: _copied(job, own, key) for own, key in weights.items()})
    roles = _stored_roles(job, data, history, validation_too=False)
    return _afresh(obstacle or "too few rows are new to score the earlier weights on", roles)


def _obstacle(config: JobConfig, before: Profile, profile: Profile, weights: dict[str, str]) -> str | None:
    classes = [[each.labels for each in (own, *own.targets)] for own in (before, profile)]
    grouped = profile.split and (profile.split.method == "group" or profile.split.group)
    obstacles = {
        "cross-validation scores every row": config.training.cross_validation,
        "the earlier job kept no network's weights": not weights,
        "the classes differ": classes[0] != classes[1],
        "a held-out group may be one that the earlier weights know": grouped,
    }
    return next((reason for reason, holds in obstacles.items() if holds), None)


def _stored_roles(job: Job, data: Data, history: History, *, validation_too: bool) -> str | None:
    """They stay as long as the data does, as other jobs may be made from this one."""
    roles = succession.roles(data, job.config["seed"], history, validation_too=validation_too)
    if roles is None:
        return None
    key = f"{files.dataset_folder(job.dataset)}/roles/{job.id}.npz"
    files.put_arrays(key, {"role": roles} | ({LEARNT_BEFORE: history.learnt} if validation_too else {}))
    return key


def _kept_weights(job: Job, earlier: Job) -> dict[str, str]:
    """Of each inherited network, those of its latest training."""
    wanted = [digest(each) for each in Start.model_validate(job.start).ancestors if family(each) == NETWORK]
    kept = select(Trial.digest, Trial.weights).where(
        Trial.job_id == earlier.id, Trial.digest.in_(wanted), Trial.weights > ""
    )
    with reading() as session:
        return {own: key for own, key in session.execute(kept.order_by(Trial.number)) if key}


def _copied(job: Job, genome_digest: str, key: str) -> str:
    with files.local(key).open("rb") as source:
        files.put(own := f"{files.job_folder(job.id)}/inherited/{genome_digest}.npz", source)
    return own
