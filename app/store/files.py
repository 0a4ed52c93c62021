"""Data sets, weights and models, in a folder or on S3. A key is written once and never changed."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import fsspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem

from app.datasets.profile import Array
from app.errors import Unavailable
from app.settings import settings


class StorageError(Unavailable):
    """Storage is full or out of reach. The work can be tried again."""


@cache
def _root() -> tuple[Any, str]:
    filesystem, root = fsspec.url_to_fs(settings().storage_url)
    return filesystem, root.rstrip("/")


def _cache() -> Path:
    return settings().make_home() / "cache"


@contextmanager
def _storage(key: str) -> Iterator[tuple[Any, str]]:
    filesystem, root = _root()
    try:
        yield filesystem, f"{root}/{key}"
    except (FileNotFoundError, StorageError):
        raise
    except Exception as error:  # Each fsspec backend has errors of its own.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise StorageError(f"Storage failed: {cause}.") from error


def put(key: str, source: IO[bytes]) -> None:
    with _storage(key) as (filesystem, path):
        if isinstance(filesystem, LocalFileSystem):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        with filesystem.open(path, "wb") as target:
            shutil.copyfileobj(source, target, 2**20)


def local(key: str) -> Path:
    """A path on this machine, for reading only."""
    with _storage(key) as (filesystem, path):
        if isinstance(filesystem, LocalFileSystem):
            return Path(path)
        cached = _cache() / key
        if not cached.exists():
            cached.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
                filesystem.get_file(path, f"{folder}/download")
                Path(folder, "download").replace(cached)
        return cached


def remove(key: str) -> None:
    """Remove a file, or all files under a folder's key."""
    with suppress(FileNotFoundError), _storage(key) as (filesystem, path):
        shutil.rmtree(_cache() / key, ignore_errors=True)
        filesystem.rm(path, recursive=True)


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
