"""Failures that pass, and are no task's fault."""

import errno

from app.store import database, files
from app.store.files import StorageError

TRANSIENT = (*database.OUTAGES, StorageError)


def raise_if_one(error: BaseException) -> None:
    """Call it before an error is blamed on a task, a candidate or a model.

    A volume that goes in mid-read raises all sorts of errors, and a full temporary folder the system's.
    """
    if isinstance(error, TRANSIENT):
        raise error
    files.check()
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise StorageError(f"A worker cannot write to its disk: {error.strerror}.") from error


def cause_of(error: Exception) -> str:
    """For logs and users. Other errors' texts may quote connection settings or data."""
    if isinstance(error, database.OUTAGES):
        return database.describe(error)
    return str(error) if isinstance(error, StorageError) else type(error).__name__
