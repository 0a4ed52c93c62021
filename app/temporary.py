"""Temporary folders that do not outlive a kill for long. Each is locked for as long as its maker lives."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "neatwork-scratch-"
SECONDS_TO_LOCK = 5


@contextmanager
def folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as path, _locked(Path(path)):
        yield Path(path)


def sweep() -> None:
    """Remove those whose makers have died."""
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):  # It is in use, gone, or another user's.
            if path.stat().st_mtime < time.time() - SECONDS_TO_LOCK:
                with _locked(path):
                    shutil.rmtree(path)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
