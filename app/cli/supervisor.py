"""Keeps a machine's slots running, and runs the reconciler."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import structlog

from app.store import slots
from app.store.database import writing
from app.store.reconciler import reconcile
from app.store.tables import new_id

TICK_SECONDS = 0.5
SHORTEST_LIFE_SECONDS = 3
SLOT_ENVIRONMENT = {
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    # glibc would return each step's large buffers to the kernel, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "MALLOC_ARENA_MAX": "2",
}
log = structlog.get_logger(__name__)


@dataclass
class SlotProcess:
    queue: str
    environment: dict[str, str] = field(default_factory=dict)

    def start(self) -> None:
        self.id, self.started = new_id(), time.monotonic()
        self.process = subprocess.Popen(
            # -P keeps the working folder, which may have an `app` of its own, off the import path.
            [sys.executable, "-P", "-m", "workers.main", self.queue, self.id],
            env=SLOT_ENVIRONMENT | dict(os.environ) | self.environment,
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def revive(self) -> None:
        if (code := self.process.poll()) is None:
            return
        with writing() as session:
            slots.retire(session, [self.id], crashed=code not in (0, -signal.SIGTERM))
        if time.monotonic() - self.started >= SHORTEST_LIFE_SECONDS:
            log.info("slot replaced", queue=self.queue, exit_code=code)
            self.stop()
            self.start()

    def stop(self) -> None:
        with self.process:
            self.process.kill()


@contextmanager
def supervising(processes: list[SlotProcess]) -> Iterator[None]:
    """On the way out, unfinished work goes straight back to its queue."""
    stopping = threading.Event()
    for process in processes:
        process.start()
    watcher = threading.Thread(target=_watch, args=[processes, stopping], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join(timeout=2)
        for process in processes:
            process.stop()
        with writing() as session:
            slots.retire(session, [process.id for process in processes], crashed=False)


def _watch(processes: list[SlotProcess], stopping: threading.Event) -> None:
    while not stopping.wait(TICK_SECONDS):
        try:
            for process in processes:
                process.revive()
            reconcile()
        except Exception as error:  # Supervision must outlive any outage.
            log.warning("reconciling failed", error=type(error).__name__)
