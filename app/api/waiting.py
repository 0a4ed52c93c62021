"""Holding a reply until a worker has done something, without holding a thread."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from fastapi.concurrency import run_in_threadpool

T = TypeVar("T")


async def poll(read: Callable[[], T], ready: Callable[[T], bool], seconds: float) -> T:
    """The first value that is ready, or the last one read when the time is up."""
    started = time.monotonic()
    while not ready(value := await run_in_threadpool(read)):
        if (waited := time.monotonic() - started) >= seconds:
            break
        await asyncio.sleep(min(0.25, 0.005 + waited / 10))
    return value
