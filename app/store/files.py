"""Data sets, weights and models, in a folder or on S3. A key is written once and never changed."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

import fsspec
import numpy as np
import structlog
from fsspec.implementations.local import LocalFileSystem
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from app.datasets.profile import Array
from app.errors import Conflict, Unavailable
from app.settings import settings
from app.store import database, privacy
from app.store.bucket import Bucket
from app.store.volume import Volume

log = structlog.get_logger(__name__)


class StorageError(Unavailable):
    """Storage is full or out of reach. The work can be tried again."""


class Missing(Conflict, FileNotFoundError):
    """Storage answers, but lacks the file. Unlike the system's error, this one names no path."""

    def __init__(self, key: str) -> None:
        kept = "model" if "/models/" in key else "upload" if key.startswith("datasets/") else "weights"
        predicting = "/batches/" in key or key.startswith("exchanges/")
        what = "A file of the prediction" if predicting else f"The file of the job's {kept}"
        super().__init__(f"{what} is missing from the service's storage.")


@cache
def _root() -> Volume | Bucket:
    if "://" not in (url := settings().storage_url):
        return Volume(Path(url).expanduser().absolute())
    try:
        # Other machines change the storage, so a remembered listing would be wrong.
        filesystem, root = fsspec.url_to_fs(url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise StorageError(f"{error}. For S3, install neatwork[s3].", "NEATWORK_STORAGE_URL") from error
    return Volume(Path(root)) if isinstance(filesystem, LocalFileSystem) else Bucket(filesystem, root)


@contextmanager
def _storage(may_be_missing: str | None = None) -> Iterator[Volume | Bucket]:
    try:
        yield _root()
    except StorageError:
        raise
    except Exception as error:  # Each fsspec backend has errors of its own.
        if may_be_missing is not None and isinstance(error, FileNotFoundError):
            raise Missing(may_be_missing) from error
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise StorageError(f"Storage failed: {cause}.") from error


def prepare() -> None:
    """As a service starts. It starts without its volume too, and waits for it."""
    with _storage() as storage:
        if isinstance(storage, Volume):
            storage.register()
    privacy.close_all(storage.root if isinstance(storage, Volume) else None)
    try:
        check()
    except StorageError as error:
        log.warning("storage unavailable", folder=settings().storage_url, error=str(error))


def check() -> None:
    """Raises while a storage folder is away, which explains any failure to read a path from `local`."""
    with _storage() as storage:
        if isinstance(storage, Volume):
            storage.exists(".")


def trouble() -> str | None:
    """Why this machine can store nothing, as far as that can be told without writing."""
    try:
        check()
    except StorageError as error:
        return str(error)
    return database.DISK_FULL if database.disk_is_full() else None


def put(key: str, source: IO[bytes], *, durable: bool = True) -> None:
    """A file that a row will point at must be `durable`, and so outlive a power cut."""
    with _storage() as storage:
        storage.put(key, source, durable=durable)


def local(key: str) -> Path:
    """A path on this machine, for reading only. Open it soon: a cached copy may be dropped later."""
    with _storage(may_be_missing=key) as storage:
        return storage.local(key)


def opened(key: str) -> IO[bytes]:
    """A file on this machine. Unlike a path, it stays readable if its volume or its cached copy goes."""
    with _storage(may_be_missing=key) as storage:
        return storage.file(key)


def read(key: str) -> bytes:
    """Unlike `local`, it leaves no copy on this machine."""
    with _storage(may_be_missing=key) as storage:
        return storage.read(key)


def fetched(key: str, spare: Path) -> Path:
    """The stored file itself, or else a copy at `spare`, which the caller removes. For reading only."""
    with _storage(may_be_missing=key) as storage:
        return storage.fetched(key, spare)


# A folder cannot go while a worker is putting a file into it.
@retry(
    retry=retry_if_exception_type(StorageError),
    stop=stop_after_attempt(4),
    wait=wait_fixed(0.05),
    reraise=True,
)
def remove(key: str) -> None:
    """Remove a file, or all files under a folder's key. If any stays, this raises `StorageError`."""
    with _storage() as storage:
        storage.remove(key)


def exists(key: str) -> bool:
    with _storage() as storage:
        return storage.exists(key)


def names(folder: str) -> set[str]:
    """Of the files in a folder, if there is one."""
    with suppress(Missing), _storage(may_be_missing=folder) as storage:
        return storage.names(folder)
    return set()


def sizes(folder: str) -> dict[str, int]:
    """Of every file under a folder, by its key, drafts included. Empty if there is no such folder."""
    with suppress(Missing), _storage(may_be_missing=folder) as storage:
        return storage.sizes(folder)
    return {}


def put_arrays(key: str, arrays: dict[str, Array]) -> None:
    small = sum(array.nbytes for array in arrays.values()) < 2**25
    with _storage(), io.BytesIO() if small else tempfile.TemporaryFile() as buffer:
        np.savez(buffer, allow_pickle=False, **arrays)
        buffer.seek(0)
        put(key, buffer)


def arrays(key: str) -> dict[str, Array]:
    with opened(key) as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def dataset_key(dataset_id: str) -> str:
    return f"{dataset_folder(dataset_id)}/data.npz"


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


def model_key(job_id: str, model_id: str, name: str = "model.keras") -> str:
    return f"{job_folder(job_id)}/models/{model_id}/{name}"
