"""Storage in a folder, which may be on a volume that comes and goes.

An unmounted volume looks like an empty folder. Storage that is in use never is one: it keeps `FOLDERS`.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sqlalchemy import exc, inspect, select

from app.store.database import DISK_FULL, reading, reserve, writing
from app.store.folder import Folder, descriptor_of
from app.store.tables import Dataset, Model, StorageFolder, Trial
from neatwork.paths import PRIVATE_FOLDER

FOLDERS = ("jobs", "datasets", "pretrained")
UNMOUNTED = (
    "Its folder is empty or missing, as if its volume were not mounted. "
    "Mount it, or if its files are gone for good, make a folder named jobs in it"
)


class Volume(Folder):
    registered = False
    """Remembered, as a caller that is in a transaction would need a second connection to ask."""

    def register(self) -> None:
        """As a service starts. From then on, an empty folder at this path is not taken for new storage."""
        if self._is_registered():
            return
        stored = select(Dataset.id), select(Model.id), select(Trial.weights).where(Trial.weights.is_not(None))
        with reading() as session:
            if not any(session.scalar(query.limit(1)) for query in stored):
                self._lay_out()
        with suppress(exc.IntegrityError), writing() as session:  # Services may start together.
            session.add(StorageFolder(path=str(self.root)))
        self.registered = True

    def _is_registered(self) -> bool:
        if not self.registered:
            with reading() as session:
                if inspect(session.connection()).has_table(StorageFolder.__tablename__):
                    self.registered = session.get(StorageFolder, str(self.root)) is not None
        return self.registered

    def _lay_out(self) -> None:
        self.root.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        (self.root / FOLDERS[0]).mkdir(PRIVATE_FOLDER, exist_ok=True)

    def check_room(self) -> None:
        """On SQLite's disk, the last of the room is the database's."""
        if (room := reserve()) and room.disk_is_full() and _same_disk(self.root, room.database):
            raise OSError(errno.ENOSPC, DISK_FULL.removesuffix("."))

    @contextmanager
    def opened(self) -> Iterator[int]:
        with ExitStack() as stack:
            if (root := self._open(stack)) is None and not self._is_registered():
                self._lay_out()
                root = self._open(stack)
            if root is None:
                raise OSError(errno.ENODEV, UNMOUNTED)
            yield root

    def _open(self, stack: ExitStack) -> int | None:
        with suppress(FileNotFoundError):
            root = stack.enter_context(descriptor_of(self.root))
            if any(os.access(name, os.F_OK, dir_fd=root) for name in FOLDERS):
                return root
        return None


def _same_disk(one: Path, other: Path) -> bool:
    return one.stat().st_dev == other.stat().st_dev
