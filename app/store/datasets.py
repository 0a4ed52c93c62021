"""Finding a data set, built in or uploaded."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets import builtin
from app.datasets.profile import Data, Profile
from app.errors import Invalid, quoted
from app.store import files
from app.store.tables import Dataset


def profile(session: Session, owner: str, dataset: str) -> Profile:
    """In a writing session, this also keeps the data set from being deleted until the commit."""
    if dataset in builtin.PROFILES:
        return builtin.PROFILES[dataset]
    query = select(Dataset.profile).where(Dataset.id == dataset, Dataset.owner == owner)
    if (stored := session.scalar(query.with_for_update(read=True))) is None:
        names = ", ".join(builtin.PROFILES)
        raise Invalid(f"{quoted(dataset)} is neither the id of an upload nor one of {names}.", "dataset")
    return Profile.model_validate(stored)


def load(dataset: str, profile: Profile) -> Data:
    if dataset in builtin.PROFILES:
        return builtin.load(dataset)
    return Data(profile, files.arrays(files.dataset_key(dataset)))
