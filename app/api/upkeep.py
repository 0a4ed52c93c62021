"""Removing what has expired. Every API process does it; twice does no harm."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from app.settings import settings
from app.store import batches, exchanges

log = structlog.get_logger(__name__)


def _repeat(stopping: threading.Event) -> None:
    duties = (exchanges.Abandoned().remove, batches.remove_expired)
    while not stopping.wait(settings().lease_seconds):
        for duty in duties:
            try:
                duty()
            except Exception as error:  # Upkeep must outlive any outage.
                log.warning("upkeep failed", duty=duty.__qualname__, error=type(error).__name__)


@contextmanager
def running() -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_repeat, args=[stopping], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(1)
