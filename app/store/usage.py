"""What each owner keeps in storage, and the cap on it. It is measured there, so no count can drift."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.errors import TooLarge
from app.settings import settings
from app.store import files
from app.store.tables import Dataset, Job

LISTINGS_AT_ONCE = 16


@dataclass(frozen=True)
class Usage:
    """Bytes, by id."""

    datasets: dict[str, int]
    jobs: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.datasets.values()) + sum(self.jobs.values())


def cap(owner: str) -> int | None:
    return settings().max_stored_bytes_by_owner.get(owner, settings().max_stored_bytes)


def of(session: Session, owner: str) -> Usage:
    datasets = session.scalars(select(Dataset.id).where(Dataset.owner == owner)).all()
    jobs = session.scalars(select(Job.id).where(Job.owner == owner)).all()
    with ThreadPoolExecutor(LISTINGS_AT_ONCE) as pool:
        return Usage(
            dict(zip(datasets, pool.map(_bytes, map(files.dataset_folder, datasets)), strict=True)),
            dict(zip(jobs, pool.map(_bytes, map(files.job_folder, jobs)), strict=True)),
        )


def _bytes(folder: str) -> int:
    return sum(files.sizes(folder).values())


def lock(session: Session, owner: str) -> None:
    """Until the commit. Without it, requests that arrive together all fit under an owner's limits."""
    if session.connection().dialect.name == "postgresql":
        session.execute(select(func.pg_advisory_xact_lock(func.hashtext(owner))))


def check_room(session: Session, owner: str, more_bytes: int = 0) -> None:
    """Before an owner asks for more. Work that was accepted is never checked again, so it loses nothing."""
    if (limit := cap(owner)) is None:
        return
    lock(session, owner)
    if (used := of(session, owner).total) + max(more_bytes, 1) > limit:
        needed = f", and this needs {more_bytes:,} more" * bool(more_bytes)
        raise TooLarge(
            f"You store {used:,} bytes of your limit of {limit:,}{needed}. "
            "Delete data sets or jobs to make room; GET /v1/usage lists their sizes."
        )
