"""Storage on S3, and this machine's cache of it."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from app.settings import MEGABYTE, settings
from app.store.folder import Folder
from app.store.ownership import is_ours
from app.store.volume import FOLDERS
from neatwork.paths import PRIVATE_FOLDER, create_private

SECONDS_TO_OPEN = 60


class Bucket:
    def __init__(self, filesystem: Any, prefix: str) -> None:
        self.filesystem, self.prefix = filesystem, prefix.rstrip("/")
        self.cache = Folder(settings().home / "cache")

    def _path(self, key: str) -> str:
        return f"{self.prefix}/{key}"

    def put(self, key: str, source: IO[bytes], *, durable: bool) -> None:
        with self.filesystem.open(self._path(key), "wb") as target:
            shutil.copyfileobj(source, target, MEGABYTE)

    def read(self, key: str) -> bytes:
        with self._blaming_a_missing_bucket():
            return bytes(self.filesystem.cat_file(self._path(key)))

    def local(self, key: str) -> Path:
        try:
            os.utime(cached := self.cache.root / key)
        except FileNotFoundError:
            settings().make_home()
            self.cache.root.mkdir(PRIVATE_FOLDER, exist_ok=True)
            with self.cache.drafting(key) as draft:
                self.fetched(key, self.cache.root / str(draft.name))
            self._trim_cache()
        return cached

    def file(self, key: str) -> IO[bytes]:
        return self.local(key).open("rb")

    def fetched(self, key: str, spare: Path) -> Path:
        create_private(spare)
        with self._blaming_a_missing_bucket():
            self.filesystem.get_file(self._path(key), str(spare))
        return spare

    @contextmanager
    def _blaming_a_missing_bucket(self) -> Iterator[None]:
        """s3fs has one error for a missing bucket and a missing file."""
        try:
            yield
        except FileNotFoundError:
            if "s3" in self.filesystem.protocol:
                bucket, _, inside = self._path("").partition("/")
                try:
                    self.filesystem.call_s3("list_objects_v2", Bucket=bucket, Prefix=inside, MaxKeys=1)
                except FileNotFoundError:
                    raise OSError(errno.ENODEV, "Its bucket does not exist") from None
            raise

    def _trim_cache(self) -> None:
        """Drop the least recently used copies, except those that a caller may be about to open."""
        copies = []
        for path in (path for name in FOLDERS for path in (self.cache.root / name).rglob("*")):
            with suppress(FileNotFoundError):  # Other slots trim too.
                if path.is_file() and is_ours(path.relative_to(self.cache.root).as_posix()):
                    copies.append((path.stat(), path))
        excess = sum(stat.st_size for stat, _ in copies) - settings().cache_megabytes * MEGABYTE
        for stat, path in sorted(copies, key=lambda copy: copy[0].st_mtime):
            if excess <= 0 or stat.st_mtime > time.time() - SECONDS_TO_OPEN:
                return
            path.unlink(missing_ok=True)
            excess -= stat.st_size

    def remove(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self.cache.remove(key)
        with suppress(FileNotFoundError):
            self.filesystem.rm(self._path(key), recursive=True)
            # s3fs drops the refusals of a bulk delete, but not that of a single one.
            for left in self.filesystem.find(self._path(key)):
                self.filesystem.rm_file(left)

    def exists(self, key: str) -> bool:
        self.filesystem.invalidate_cache(self._path(key))
        return bool(self.filesystem.exists(self._path(key)))

    def names(self, folder: str) -> set[str]:
        return {each.rpartition("/")[2] for each in self.filesystem.ls(self._path(folder), detail=False)}

    def sizes(self, folder: str) -> dict[str, int]:
        found = self.filesystem.find(self._path(folder), detail=True)
        return {path.removeprefix(self._path("")): details["size"] for path, details in found.items()}
