"""The `inherit` task of a warm start: find the rows that the earlier job learnt, and carry its weights over.

Weights are taken only with splits that hold out none of those rows. Like `download`, it comes before any task
that calls `setup`, as it changes the job's profile.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import undefer

from app import broker
from app.datasets import builtin, succession
from app.datasets.profile import Data, Profile
from app.datasets.succession import LEARNT_BEFORE, History
from app.modules import registry
from app.search.config import JobConfig, Start
from app.search.trial import NETWORK, digest, family
from app.store import datasets, files, jobs
from app.store.database import reading, writing
from app.store.tables import Job, Task, Trial
from workers.assignment import Bag, TooLarge
from workers.jobs import fail_job
from workers.lease import Lease
from workers.networks import pipelines
from workers.networks.transfer import Transfer

UNSEEN = "No test row is one that the earlier job learnt."
REDRAWN = "The test rows are drawn afresh, so the earlier search may have seen some of them."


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
    return Estate(f"Every model is trained from scratch, as {reason}. {UNSEEN if roles else REDRAWN}", roles)


def _estate(job: Job, earlier: Job) -> Estate:
    profile, before = (Profile.model_validate(each.profile) for each in (job, earlier))
    history = History.of(datasets.load(earlier.dataset, before), earlier.config["seed"], profile)
    if history is None or job.dataset in builtin.PROFILES:
        return _afresh("the earlier job's rows cannot be recognised in this data")
    data, reason = datasets.load(job.dataset, profile), _obstacle(job, before, profile)
    if not reason and (roles := _stored_roles(job, data, history, validation_too=True)):
        return _with_weights(job, earlier, profile.model_copy(update={"roles": roles}))
    roles = _stored_roles(job, data, history, validation_too=False)
    return _afresh(reason or "too few rows are new to score the earlier weights on", roles)


def _obstacle(job: Job, before: Profile, profile: Profile) -> str | None:
    classes = [[each.labels for each in (own, *own.targets)] for own in (before, profile)]
    grouped = profile.split and (profile.split.method == "group" or profile.split.group)
    obstacles = {
        "cross-validation scores every row": job.config["training"]["cross_validation"],
        "the columns differ": not succession.have_the_same_inputs(before, profile),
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


def _with_weights(job: Job, earlier: Job, profile: Profile) -> Estate:
    ancestors, config = Start.model_validate(job.start).ancestors, JobConfig.model_validate(job.config)
    networks = {digest(each): each for each in ancestors if family(each) == NETWORK}
    before = Profile.model_validate(earlier.profile), JobConfig.model_validate(earlier.config)
    transfer = Transfer(
        pipelines.load(earlier.dataset, *before),
        pipelines.load(job.dataset, profile, config),
        config,
        registry.configured(config.modules, config.module_types),
    )
    bags = {}
    for own, key in _latest_weights(earlier, networks).items():
        with suppress(ValueError, TooLarge, files.Missing):
            bag = Bag.load(key)
            weights = transfer.weights(networks[own], bag.members[0])
            if transfer.knows_the_validation_rows(networks[own], weights, bag):
                return _afresh(
                    "the earlier weights do so well on new rows that these may be old ones, edited"
                )
            bags[own] = Bag([weights], bag.rows[:0], bag.outputs[:0])
    if not bags:
        return _afresh("the earlier job kept no weights of networks that fit", profile.roles)
    keys = {own: f"{files.job_folder(job.id)}/inherited/{own}.npz" for own in bags}
    for own, bag in bags.items():
        bag.save(keys[own])
    note = f"Weights were carried over for {len(keys)} of them. {UNSEEN} Nor is any validation row."
    return Estate(note, profile.roles, keys)


def _latest_weights(job: Job, digests: Collection[str]) -> dict[str, str]:
    kept = select(Trial.digest, Trial.weights).where(Trial.job_id == job.id, Trial.digest.in_(digests))
    with reading() as session:
        return {own: key for own, key in session.execute(kept.order_by(Trial.number)) if key}
