"""Private files under a folder."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from app.settings import MEGABYTE
from neatwork.paths import PRIVATE_FILE, PRIVATE_FOLDER


class Folder:
    """Each operation opens the root once, so it ends on the volume on which it began."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def opened(self) -> AbstractContextManager[int]:
        return descriptor_of(self.root)

    @contextmanager
    def drafting(self, key: str) -> Iterator[IO[bytes]]:
        """A file appears whole or not at all, even if the disk fills or the process dies."""
        path = PurePath(key)
        draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
        with self.opened() as root:
            for parent in reversed(path.parents[:-1]):
                with suppress(FileExistsError):
                    os.mkdir(parent, PRIVATE_FOLDER, dir_fd=root)
            try:
                with open(draft, "wb", opener=partial(os.open, mode=PRIVATE_FILE, dir_fd=root)) as file:
                    yield file
                os.replace(draft, path, src_dir_fd=root, dst_dir_fd=root)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=root)

    def put(self, key: str, source: IO[bytes], *, durable: bool) -> None:
        with self.drafting(key) as target:
            while piece := source.read(MEGABYTE):
                self.check_room()
                target.write(piece)
            if durable:
                target.flush()
                os.fsync(target.fileno())

    def check_room(self) -> None:
        """Raises if nothing more may be written, though the disk would take it."""

    def read(self, key: str) -> bytes:
        with self.file(key) as file:
            return file.read()

    def file(self, key: str) -> IO[bytes]:
        with self.opened() as root:
            return open(key, "rb", opener=partial(os.open, dir_fd=root))

    def local(self, key: str) -> Path:
        # Without opening it, the caller would meet the system's error, with the path in it.
        with self.opened() as root, descriptor_of(key, root):
            return self.root / key

    def fetched(self, key: str, spare: Path) -> Path:
        return self.local(key)

    def remove(self, key: str) -> None:
        with self.opened() as root:
            while found := _status(root, key):
                with suppress(FileNotFoundError):  # Another process may be removing it too.
                    (shutil.rmtree if stat.S_ISDIR(found.st_mode) else os.unlink)(key, dir_fd=root)

    def exists(self, key: str) -> bool:
        with self.opened() as root:
            return _status(root, key) is not None

    def names(self, folder: str) -> set[str]:
        with self.opened() as root, descriptor_of(folder, root) as inner, os.scandir(inner) as entries:
            return {entry.name for entry in entries}

    def sizes(self, folder: str) -> dict[str, int]:
        with self.opened() as root:
            return {
                os.path.normpath(f"{parent}/{name}"): found.st_size
                for parent, _, names, inner in os.fwalk(folder or ".", dir_fd=root)
                for name in names
                if (found := _status(inner, name))
            }


@contextmanager
def descriptor_of(path: Path | str, parent: int | None = None) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _status(parent: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=parent)
    except FileNotFoundError:
        return None
