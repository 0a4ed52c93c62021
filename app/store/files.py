"""Data sets, weights and models, in a folder or on S3. A key is written once and never changed."""

import io
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import fsspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from app.datasets.profile import Array
from app.errors import Conflict, Unavailable
from app.settings import MEGABYTE, settings

SECONDS_TO_OPEN = 60


class StorageError(Unavailable):
    """Storage is full or out of reach. The work can be tried again."""


class Missing(Conflict, FileNotFoundError):
    """Storage answers, but lacks the file. Unlike the system's error, this one names no path."""

    def __init__(self, key: str) -> None:
        kept = "model" if "/models/" in key else "upload" if key.startswith("datasets/") else "weights"
        super().__init__(f"The file of the job's {kept} is missing from the service's storage.")


@cache
def _root() -> tuple[Any, str]:
    try:
        # Other machines change the storage, so a remembered listing would be wrong.
        filesystem, root = fsspec.url_to_fs(settings().storage_url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise StorageError(f"{error}. For S3, install neatwork[s3].", "NEATWORK_STORAGE_URL") from error
    return filesystem, root.rstrip("/")


def check_url() -> None:
    _root()


def _cache() -> Path:
    return settings().make_home() / "cache"


@contextmanager
def _storage(key: str, *, may_be_missing: bool = False) -> Iterator[tuple[Any, str]]:
    filesystem, root = _root()
    try:
        yield filesystem, f"{root}/{key}"
    except Exception as error:  # Each fsspec backend has errors of its own.
        if isinstance(error, StorageError):
            raise
        if may_be_missing and isinstance(error, FileNotFoundError):
            raise Missing(key) from error
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise StorageError(f"Storage failed: {cause}.") from error


@contextmanager
def _drafting(path: Path) -> Iterator[Path]:
    """A file appears whole or not at all, even if the disk fills or the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def put(key: str, source: IO[bytes]) -> None:
    with _storage(key) as (filesystem, path):
        if isinstance(filesystem, LocalFileSystem):
            with _drafting(Path(path)) as draft, draft.open("wb") as target:
                shutil.copyfileobj(source, target, MEGABYTE)
                target.flush()
                os.fsync(target.fileno())  # A row will point at it, also after a power cut.
        else:
            with filesystem.open(path, "wb") as target:
                shutil.copyfileobj(source, target, MEGABYTE)


def local(key: str) -> Path:
    """A path on this machine, for reading only. Open it soon: a cached copy may be dropped later."""
    with _storage(key, may_be_missing=True) as (filesystem, path):
        if isinstance(filesystem, LocalFileSystem):
            Path(path).open("rb").close()  # Else the caller meets the system's error, with the path in it.
            return Path(path)
        cached = _cache() / key
        try:
            os.utime(cached)
        except FileNotFoundError:
            with _drafting(cached) as draft:
                filesystem.get_file(path, str(draft))
            _trim_cache()
        return cached


def _trim_cache() -> None:
    """Drop the least recently used copies, except those that a caller may be about to open."""
    copies = []
    for path in _cache().rglob("*"):
        with suppress(FileNotFoundError):  # Other slots trim too.
            if path.is_file():
                copies.append((path.stat(), path))
    excess = sum(stat.st_size for stat, _ in copies) - settings().cache_megabytes * MEGABYTE
    for stat, path in sorted(copies, key=lambda copy: copy[0].st_mtime):
        if excess <= 0 or stat.st_mtime > time.time() - SECONDS_TO_OPEN:
            return
        path.unlink(missing_ok=True)
        excess -= stat.st_size


# A folder cannot go while a worker is putting a file into it.
@retry(
    retry=retry_if_exception_type(StorageError),
    stop=stop_after_attempt(4),
    wait=wait_fixed(0.05),
    reraise=True,
)
def remove(key: str) -> None:
    """Remove a file, or all files under a folder's key."""
    with suppress(FileNotFoundError), _storage(key, may_be_missing=True) as (filesystem, path):
        shutil.rmtree(cached := _cache() / key, ignore_errors=True)
        cached.unlink(missing_ok=True)
        filesystem.rm(path, recursive=True)


def exists(key: str) -> bool:
    with _storage(key) as (filesystem, path):
        filesystem.invalidate_cache(path)
        return bool(filesystem.exists(path))


def names(folder: str) -> set[str]:
    """Of the files in a folder, if there is one."""
    with suppress(Missing), _storage(folder, may_be_missing=True) as (filesystem, path):
        return {each.rpartition("/")[2] for each in filesystem.ls(path, detail=False)}
    return set()


def put_arrays(key: str, arrays: dict[str, Array]) -> None:
    small = sum(array.nbytes for array in arrays.values()) < 2**25
    with _storage(key), io.BytesIO() if small else tempfile.TemporaryFile() as buffer:
        np.savez(buffer, allow_pickle=False, **arrays)
        buffer.seek(0)
        put(key, buffer)


def arrays(key: str) -> dict[str, Array]:
    with np.load(local(key), allow_pickle=False) as archive:
        return dict(archive)


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def dataset_key(dataset_id: str) -> str:
    return f"{dataset_folder(dataset_id)}/data.npz"


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


def model_key(job_id: str, model_id: str, name: str = "model.keras") -> str:
    return f"{job_folder(job_id)}/models/{model_id}/{name}"
