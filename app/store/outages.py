"""Failures that pass, and are no task's fault."""

from app.store import database
from app.store.files import StorageError

TRANSIENT = (*database.OUTAGES, StorageError)


def cause_of(error: Exception) -> str:
    """For logs and users. Other errors' texts may quote connection settings or data."""
    if isinstance(error, database.OUTAGES):
        return database.describe(error)
    return str(error) if isinstance(error, StorageError) else type(error).__name__
