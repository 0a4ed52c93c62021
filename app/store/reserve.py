"""Room for SQLite on a disk that may fill. Even a delete must first be written to its log.

A file beside the database holds the room. Ordinary writes may use half of it, and the rest is for deleting.
"""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from app.settings import MEGABYTE
from neatwork.paths import create_private

LEAST, MOST = 8 * MEGABYTE, 64 * MEGABYTE
MARGIN = 4 * MEGABYTE
SECONDS_ON_LOAN = 10


class Reserve:
    def __init__(self, database: Path) -> None:
        self.database, self.path = database, Path(f"{database}-reserve")

    def _wanted(self) -> int:
        """Deleting a job rewrites its share of the database."""
        return min(LEAST + _size(self.database) // MEGABYTE * MEGABYTE, MOST)

    def _free(self) -> float:
        with suppress(OSError):
            if (usage := shutil.disk_usage(self.database.parent)).total:  # Some file systems do not say.
                return usage.free
        return float("inf")

    def disk_is_full(self) -> bool:
        """For everything but the database."""
        return self._free() + _size(self.path) < self._wanted() + MARGIN

    def lend(self, *, at_any_cost: bool = False) -> None:
        """Before a write: a megabyte, if the disk lacks one."""
        if self._free() < MEGABYTE and (at_any_cost or _size(self.path) > self._wanted() // 2):
            self._shrink(max(_size(self.path) - MEGABYTE, 0))

    def lend_all(self) -> None:
        self._shrink(0)

    def _shrink(self, size: int) -> None:
        with suppress(OSError):
            os.truncate(self.path, size)

    def refill(self) -> None:
        if self.path.exists() and abs(time.time() - self.path.stat().st_mtime) < SECONDS_ON_LOAN:
            return
        create_private(self.path)
        with self.path.open("ab", buffering=0) as file:
            while _size(self.path) < self._wanted() and self._free() > MARGIN:
                file.write(os.urandom(MEGABYTE))  # Zeros would take no room on a disk that compresses.


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
