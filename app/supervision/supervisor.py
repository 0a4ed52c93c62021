"""Keeps a machine's slots running, and runs the reconciler."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
import structlog

from app.settings import settings
from app.store import slots
from app.store.database import OUTAGES, engine, reading, writing
from app.store.reconciler import Reconciler
from app.store.tables import new_id
from app.supervision import capacity

TICK_SECONDS = 0.5
SHORTEST_LIFE_SECONDS = 3
SHORTEST_FATAL_SILENCE = 20
SECONDS_TO_RECYCLE = 15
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
TENSORFLOW_GREETINGS = ("absl::InitializeLog", "oneDNN custom operations are on")
log = structlog.get_logger(__name__)


@dataclass
class SlotProcess:
    queue: str
    gpu: str = capacity.NO_GPU

    def start(self) -> None:
        self.id, self.started, self.killed = new_id(), time.monotonic(), False
        self.thawed = self.started
        self.process = subprocess.Popen(
            # -P keeps the working folder, which may have an `app` of its own, off the import path.
            [sys.executable, "-P", "-m", "workers.main", self.queue, self.id],
            env=SLOT_ENVIRONMENT | dict(os.environ) | {"CUDA_VISIBLE_DEVICES": self.gpu},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        )
        threading.Thread(target=_relay, args=[self.id, self.process.stdout], daemon=True).start()

    def frozen(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED:
                self.thawed = time.monotonic()
                return True
        return False

    def kill(self, reason: str) -> None:
        log.warning("slot killed", queue=self.queue, reason=reason)
        self.killed = True
        self.process.kill()

    def retire(self) -> None:
        """Only a death that the task may have caused counts against it."""
        crashed = not self.killed and self.process.returncode not in (0, -signal.SIGTERM)
        with writing() as session:
            slots.retire(session, [self.id], "crash" if crashed else None)


def _relay(slot_id: str, lines: Iterable[str]) -> None:
    """Native libraries and plug-ins print plain text, which must not break the log's form."""
    for line in lines:
        if line.startswith('{"'):
            with suppress(OSError):  # A slot would block for ever if nothing read its output.
                sys.stderr.write(line)
        elif line.strip() and not any(greeting in line for greeting in TENSORFLOW_GREETINGS):
            log.warning("slot printed", slot=slot_id, text=line.rstrip())


def plan(workers: int | None, queues: Sequence[str]) -> list[SlotProcess]:
    gpus = capacity.training_devices(workers) if "train" in queues else []
    others = [SlotProcess(queue) for queue in ("control", "serve") if queue in queues]
    others += [SlotProcess("bulk")] if "serve" in queues else []
    return [*(SlotProcess("train", gpu) for gpu in gpus), *others]


class Supervisor:
    def __init__(self, processes: list[SlotProcess]) -> None:
        self.processes, self.reconciler = processes, Reconciler()
        self.stopping, self.starting = threading.Event(), threading.Lock()
        self.recycled_by = 0.0

    def repeat(self, duty: Callable[[], None]) -> None:
        while not self.stopping.wait(TICK_SECONDS):
            try:
                duty()
            except Exception as error:  # Supervision must outlive any outage.
                log.warning("supervising failed", duty=duty.__name__, error=type(error).__name__)

    def tend(self) -> None:
        for slot in self.processes:
            if slot.process.poll() is not None and not self.stopping.is_set():
                slot.retire()
                if slot.process.returncode == 0:
                    self.recycled_by = time.monotonic() + SECONDS_TO_RECYCLE
                self._replace(slot)
        self.reconciler.run(
            [slot.id for slot in self.processes], recycling=time.monotonic() < self.recycled_by
        )
        self._kill_silent()

    def _replace(self, slot: SlotProcess) -> None:
        with self.starting:
            if time.monotonic() - slot.started >= SHORTEST_LIFE_SECONDS and not self.stopping.is_set():
                log.info("slot replaced", queue=slot.queue, exit_code=slot.process.returncode)
                slot.start()

    def _kill_silent(self) -> None:
        """Code that hangs while holding the GIL stops a slot's own watchdog too."""
        seconds = max(SHORTEST_FATAL_SILENCE, 2 * settings().lease_seconds)
        if self.reconciler.steady_for() < seconds:
            return
        with reading() as session:
            silent = slots.silent(session, seconds)
        for slot in self.processes:
            if slot.id in silent and not slot.frozen() and time.monotonic() - slot.thawed > seconds:
                slot.kill("no heartbeat")

    def free_sqlite(self) -> None:
        """Nothing but its death takes SQLite's write lock from a process frozen in mid-transaction."""
        frozen = [slot for slot in self.processes if slot.frozen()]
        if engine().dialect.name == "sqlite" and self.reconciler.blocked_for() > settings().lease_seconds:
            for slot in frozen:
                slot.kill("frozen while the database is locked")

    def stop(self) -> None:
        with self.starting:
            self.stopping.set()
        for slot in self.processes:
            slot.process.kill()
        for slot in self.processes:
            slot.process.wait()
        with suppress(*OUTAGES), writing() as session:  # Failing that, the leases run out.
            slots.retire(session, [slot.id for slot in self.processes], None)


@contextmanager
def supervising(processes: list[SlotProcess]) -> Iterator[None]:
    """On the way out, unfinished work goes straight back to its queue."""
    supervisor = Supervisor(processes)
    for process in processes:
        process.start()
    log.info("slots started", queues=[process.queue for process in processes])
    for duty in (supervisor.tend, supervisor.free_sqlite):
        threading.Thread(target=supervisor.repeat, args=[duty], daemon=True).start()
    try:
        yield
    finally:
        supervisor.stop()
