"""Keeps a machine's slots running, and runs the reconciler and the sweeper."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import structlog

from app import temporary
from app.settings import MEGABYTE, settings
from app.store import slots, spares, sweeper
from app.store.database import OUTAGES, engine, reading, writing
from app.store.outages import cause_of
from app.store.reconciler import Reconciler
from app.supervision import capacity, memory
from app.supervision.process import SLOT_ENVIRONMENT as SLOT_ENVIRONMENT
from app.supervision.process import SlotProcess

TICK_SECONDS = 0.5
SECONDS_BETWEEN_SWEEPS = 3
SHORTEST_LIFE_SECONDS = 3
SHORTEST_FATAL_SILENCE = 20
SECONDS_TO_RECYCLE = 15
PEAK_IN_A_TASK = 2
"""Times the memory that a slot may hold between tasks."""
log = structlog.get_logger(__name__)


def plan(workers: int | None, queues: Sequence[str]) -> list[SlotProcess]:
    gpus = capacity.training_devices(workers) if "train" in queues else []
    others = [SlotProcess(queue) for queue in ("control", "serve") if queue in queues]
    others += [SlotProcess("bulk")] if "serve" in queues else []
    return [*(SlotProcess("train", gpu) for gpu in gpus), *others]


class Supervisor:
    def __init__(self, processes: list[SlotProcess]) -> None:
        self.regular, self.spares, self.reconciler = processes, list[SlotProcess](), Reconciler()
        self.stopping, self.starting = threading.Event(), threading.Lock()
        self.recycled_by = 0.0

    @property
    def processes(self) -> list[SlotProcess]:
        return self.regular + self.spares

    def repeat(self, duty: Callable[[], None], seconds: float) -> None:
        while not self.stopping.wait(seconds):
            try:
                duty()
            except Exception as error:  # Supervision must outlive any outage.
                log.warning("supervising failed", duty=duty.__name__, error=cause_of(error))

    def tend(self) -> None:
        for slot in self.processes:
            if slot.process.poll() is not None and not self.stopping.is_set():
                slot.retire()
                self._replace(slot)
        self.reconciler.run(
            [slot.id for slot in self.processes], recycling=time.monotonic() < self.recycled_by
        )
        self._kill_silent()
        self._provide_spares()

    def _replace(self, slot: SlotProcess) -> None:
        if slot.queue == spares.QUEUE:
            if time.monotonic() - slot.started >= SHORTEST_LIFE_SECONDS:
                self.spares = [each for each in self.spares if each is not slot]
            return
        if slot.process.returncode == 0:
            self.recycled_by = time.monotonic() + SECONDS_TO_RECYCLE
        with self.starting:
            if time.monotonic() - slot.started >= SHORTEST_LIFE_SECONDS and not self.stopping.is_set():
                log.info("slot replaced", queue=slot.queue, exit_code=slot.process.returncode)
                slot.start()

    def _provide_spares(self) -> None:
        """Only once every slot here is up, and no spare one anywhere is about to be free."""
        trainers = {slot.id for slot in self.processes if slot.queue in ("train", spares.QUEUE)}
        if not trainers or not settings().spare_slots:
            return
        with reading() as session:
            if not (turns := spares.turns(session)) or trainers - slots.living(session):
                return
            if slots.counts(session).get(spares.QUEUE) and not spares.are_taken(session, spares.QUEUE):
                return
        room = memory.available() > PEAK_IN_A_TASK * settings().slot_megabytes * MEGABYTE
        if room and len(self.spares) < settings().spare_slots:
            self._start_spare()
        elif self.spares:
            with writing() as session:
                own = [slot.id for slot in self.spares]
                if task := spares.make_way(session, own, for_a_delivery=turns[0].delivers):
                    log.info("task gives way", job_id=task.job_id, task=task.kind)

    def _start_spare(self) -> None:
        with self.starting:
            if not self.stopping.is_set():
                log.info("spare slot started")
                (slot := SlotProcess(spares.QUEUE)).start()
                self.spares = [*self.spares, slot]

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

    def watch(self) -> None:
        """What must go on while the database does not answer."""
        for slot in self.processes:
            slot.sample_memory()
        self._free_sqlite()

    def _free_sqlite(self) -> None:
        """Nothing but its death takes SQLite's write lock from a process frozen in mid-transaction."""
        frozen = [slot for slot in self.processes if slot.frozen()]
        if engine().dialect.name == "sqlite" and self.reconciler.blocked_for() > settings().lease_seconds:
            for slot in frozen:
                slot.kill("frozen while the database is locked")

    def sweep(self) -> None:
        temporary.sweep()
        sweeper.run()

    def stop(self) -> None:
        with self.starting:
            self.stopping.set()
        for slot in self.processes:
            slot.process.kill()
        for slot in self.processes:
            slot.process.wait()
            slot.scratch.close()
        with suppress(*OUTAGES), writing() as session:  # Failing that, the leases run out.
            slots.retire(session, [slot.id for slot in self.processes], None)


@contextmanager
def supervising(processes: list[SlotProcess]) -> Iterator[None]:
    """On the way out, unfinished work goes straight back to its queue."""
    supervisor = Supervisor(processes)
    for process in processes:
        process.start()
    log.info("slots started", queues=[process.queue for process in processes])
    for duty in (
        (supervisor.tend, TICK_SECONDS),
        (supervisor.watch, TICK_SECONDS),
        (supervisor.sweep, SECONDS_BETWEEN_SWEEPS),
    ):
        threading.Thread(target=supervisor.repeat, args=duty, daemon=True).start()
    try:
        yield
    finally:
        supervisor.stop()
