"""Whose upload is read next."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, Semaphore, to_thread
from fastapi import UploadFile

from app.settings import MEGABYTE

READERS = 2
SMALL_BYTES = MEGABYTE
T = TypeVar("T")


class _Lane:
    """An owner has one upload at a time in it, so the owners take turns. Waiting takes no thread."""

    def __init__(self) -> None:
        self._readers = CapacityLimiter(READERS)
        self._turns = WeakValueDictionary[str, Semaphore]()

    async def run(self, owner: str, read: Callable[[], T]) -> T:
        async with self._turns.setdefault(owner, Semaphore(1)):
            return await to_thread.run_sync(read, limiter=self._readers)


_small, _large = _Lane(), _Lane()


async def in_turn(owner: str, size: int, read: Callable[[], T]) -> T:
    """Small uploads have readers of their own, and wait for no large one."""
    return await (_small if size <= SMALL_BYTES else _large).run(owner, read)


def name_of(file: UploadFile) -> str:
    """A long one keeps its end, as that has the suffix."""
    return (file.filename or "upload").replace("\\", "/").rpartition("/")[2][-200:]
