"""Finding, adding and removing data sets."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets import builtin, npz
from app.datasets.profile import Data, Profile
from app.datasets.report import Report
from app.errors import Conflict, Invalid, NotFound, quoted
from app.store import files, leftovers, usage
from app.store.database import reading, writing
from app.store.jobs import OPEN
from app.store.tables import Dataset, Job, new_id


def profile(session: Session, owner: str, dataset: str) -> Profile:
    """In a writing session, this also keeps the data set from being deleted until the commit."""
    if dataset in builtin.PROFILES:
        return builtin.PROFILES[dataset]
    query = select(Dataset.profile).where(Dataset.id == dataset, Dataset.owner == owner)
    if (stored := session.scalar(query.with_for_update(read=True))) is None:
        names = ", ".join(builtin.PROFILES)
        raise Invalid(f"{quoted(dataset)} is neither the id of an upload nor one of {names}.", "dataset")
    return Profile.model_validate(stored)


def check_kept(session: Session, job: Job) -> None:
    """Before training goes on from `job`. In a writing session, the data then stays until the commit."""
    if job.is_external:
        return
    try:
        profile(session, job.owner, job.dataset)
    except Invalid:
        raise Conflict(
            f"The job's upload, {job.dataset}, was deleted, so nothing more can be trained on it. "
            "Upload the data again and start a new job. This job's models still work."
        ) from None


def load(dataset: str, profile: Profile) -> Data:
    if dataset in builtin.PROFILES:
        return replace(builtin.load(dataset), id=dataset)
    arrays = npz.load(partial(files.opened, files.dataset_key(dataset)))
    return Data(profile, arrays | (files.arrays(profile.roles) if profile.roles else {}), dataset)


def get(session: Session, owner: str, dataset_id: str, *, lock: bool = False) -> Dataset:
    query = select(Dataset).where(Dataset.id == dataset_id, Dataset.owner == owner)
    if (dataset := session.scalar(query.with_for_update() if lock else query)) is None:
        raise NotFound(f"There is no uploaded data set {quoted(dataset_id)}.")
    return dataset


def add(owner: str, name: str, profile: Profile, report: Report, arrays: Path) -> Dataset:
    """The file is stored first, so that no row ever lacks its file."""
    dataset = Dataset(
        id=new_id(),
        owner=owner,
        name=name,
        profile=profile.model_dump(mode="json"),
        report=report.model_dump(mode="json"),
    )
    with reading() as session:
        usage.check_room(session, owner, size := arrays.stat().st_size)
    with leftovers.provisional(files.dataset_folder(dataset.id)) as keep:
        with arrays.open("rb") as source:
            files.put(files.dataset_key(dataset.id), source)
        with writing() as session:
            usage.check_room(session, owner, size)  # Another upload may have taken the room meanwhile.
            keep(session)
            session.add(dataset)
            session.flush()
            session.refresh(dataset)
    return dataset


def remove(owner: str, dataset_id: str) -> None:
    with writing() as session:
        dataset = get(session, owner, dataset_id, lock=True)
        # A cancelled job has a stage for as long as it is still delivering its model.
        working = Job.status.in_(OPEN) | Job.stage.is_not(None)
        if job_id := session.scalar(select(Job.id).where(Job.dataset == dataset_id, working).limit(1)):
            raise Conflict(f"Job {job_id} is using the data set. Cancel it, or wait until it ends.")
        session.delete(dataset)
        leftovers.condemn(session, files.dataset_folder(dataset_id))
    leftovers.clear(files.dataset_folder(dataset_id))
