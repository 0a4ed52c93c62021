"""Removing what failed deletes and killed processes left in storage. Every supervisor runs it."""

import re
import time
from contextlib import suppress

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.datasets import builtin
from app.settings import settings
from app.store import files, leftovers, tasks
from app.store.database import Now, autocommitting, changed, reading
from app.store.ownership import is_ours
from app.store.tables import Dataset, Job, Leftover, Model, Trial
from app.store.volume import FOLDERS

WRITTEN_BY_TASKS = re.compile(r"jobs/[^/]+/(weights|inherited|models)/[^/]+")
"""A file of weights or a model's folder. Never the folder above, which S3 may list as an object too."""
DRAFT = re.compile(r".*/\.[^/]+\.[0-9a-f]{8}")


def run() -> None:
    with reading() as session:
        due = session.scalars(select(Leftover.key).where(Leftover.due_at < Now())).all()
    for key in due:
        if (retry_at := _take(key)) is None:
            continue
        try:
            done = _sweep(key)
        except files.StorageError as error:
            leftovers.report(key, error)
            continue
        with autocommitting() as session:
            same = (Leftover.key == key, Leftover.due_at == retry_at)
            changed(session, (delete(Leftover) if done else update(Leftover).values(error=None)).where(*same))


def _take(key: str) -> float | None:
    """From here on, no row can come to name a provisional file. None if it is no longer due."""
    taking = update(Leftover).where(Leftover.key == key, Leftover.due_at < Now())
    with autocommitting() as session:
        taken = taking.values(state="condemned", due_at=leftovers.later()).returning(Leftover.due_at)
        return next(iter(session.connection().execute(taken).scalars().all()), None)


def _sweep(key: str) -> bool:
    """False if it must be looked at again."""
    if key == leftovers.DRAFTS:
        return _sweep_drafts()
    name = key.rpartition("/")[2]
    with reading() as session:
        has_job = key == files.job_folder(name) and session.get(Job, name) is not None
        has_dataset = key == files.dataset_folder(name) and (
            name in builtin.PROFILES or session.get(Dataset, name) is not None
        )
    if has_job:
        return _sweep_job(name)
    if not has_dataset:
        files.remove(key)
    return True


def _sweep_job(job_id: str) -> bool:
    """The order matters. A file that was there before the job was seen to have no task gains no row later."""
    folder = files.job_folder(job_id)
    stored = {found[0] for key in files.sizes(folder) if (found := WRITTEN_BY_TASKS.match(key))}
    with reading() as session:
        if tasks.remaining(session, job_id):
            return False
        named = _named(session, job_id)
    for key in stored - named:
        files.remove(key)
    return True


def _named(session: Session, job_id: str) -> set[str]:
    """Files of weights, and folders of models."""
    weights = session.scalars(select(Trial.weights).where(Trial.job_id == job_id, Trial.weights > ""))
    start = session.scalar(select(Job.start).where(Job.id == job_id)) or {}
    models = session.scalars(select(Model.id).where(Model.job_id == job_id))
    folders = [files.model_key(job_id, model, "").rstrip("/") for model in models]
    return {*map(str, weights), *(start.get("weights") or {}).values(), *folders}


def _sweep_drafts() -> bool:
    """No row names a draft, and one that is being written keeps changing. S3 has none."""
    if settings().storage_url.startswith("s3:"):
        return True
    done = True
    for key in filter(DRAFT.fullmatch, (key for top in FOLDERS for key in files.sizes(top) if is_ours(key))):
        with suppress(FileNotFoundError):
            if files.local(key).stat().st_mtime < time.time() - leftovers.grace():
                files.remove(key)
            else:
                done = False
    return done
