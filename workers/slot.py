"""A worker process: it claims tasks, keeps their leases, and ends itself when it must be replaced."""

import os
import socket
import threading
import time
from contextlib import suppress
from importlib import import_module
from typing import NoReturn, cast

import structlog

from app.errors import Problem
from app.modules import registry
from app.modules.builtin import BUILT_IN
from app.settings import MEGABYTE, settings
from app.store import files, leftovers, outages, shares, slots, spares, tasks
from app.store.database import OUTAGES, autocommitting, writing
from app.store.files import StorageError
from app.store.outages import TRANSIENT, cause_of
from app.store.tables import Job, Json, Task
from app.supervision import memory
from workers.jobs import setup
from workers.lease import Handler, Lease, describe

HANDLERS = {
    "inherit": "workers.inheriting",
    "download": "workers.downloading",
    "advance": "workers.breeding",
    "train": "workers.training",
    "offer": "workers.offering",
    "deliver": "workers.delivery",
    "operation": "workers.operations",
    "predict": "workers.batches",
}
MOST_CRASHES = 4
MOST_TRIES = 6
BEAT_SECONDS = 0.75
LONGEST_BEAT = 3.0
SECONDS_TO_LET_GO = 2.0
SECONDS_AFTER_AN_OUTAGE = 1.0
DEFAULT_ALLOWANCE = 1800
TOLERATED_GROWTH = 400 * MEGABYTE
ROOM_FOR_LARGE_DATA = 250 * MEGABYTE
"""A task on large data has a higher peak, so it must start lower."""
log = structlog.get_logger("workers.slot")


class Slot:
    def __init__(self, queue: str, slot_id: str) -> None:
        self.queue, self.id = queue, slot_id
        self.lease: Lease | None = None
        self.settled_memory = 0

    @property
    def trains(self) -> bool:
        return self.queue in ("train", spares.QUEUE)

    def start(self) -> None:
        """Warm up, then report in. Only a slot that can start work at once counts as ready."""
        if runtime := import_module("workers.networks.runtime") if self.trains else None:
            runtime.warm_up()
        plugins = [kind.describe() for name, kind in registry.installed().items() if name not in BUILT_IN]
        details = {
            "queue": self.queue,
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "device": _device(),
            "gigaflops": runtime and runtime.gigaflops(),
            "module_types": [description.model_dump(mode="json") for description in plugins],
        }
        # Reporting in before the first claim lets the reconciler tell whose task it is.
        with suppress(*OUTAGES), autocommitting() as session:
            slots.beat(session, self.id, details)
        threading.Thread(target=self._watch, args=[details], daemon=True).start()

    def drain(self) -> bool:
        """Work until the queue is empty: on tiny candidates a message each would be the main cost.

        Returns whether there was any work.
        """
        task = None
        try:
            for task in iter(self.claim, None):
                with structlog.contextvars.bound_contextvars(job_id=task.job_id, task=task.kind):
                    self._perform(lease := Lease(task, DEFAULT_ALLOWANCE))
                _charge(lease)
                if not lease.pressed:
                    self._recycle_if_bloated()
        except TRANSIENT as error:
            log.warning("database unreachable", error=cause_of(error))
            time.sleep(SECONDS_AFTER_AN_OUTAGE)
        return task is not None

    def wait_for_work(self) -> None:
        """An outage ends the wait, and `drain` reports it."""
        with suppress(*OUTAGES):
            tasks.wait_for_one(self.queue)

    def claim(self) -> Task | None:
        with writing() as session:
            return tasks.claim(session, self.queue, self.id)

    def handler(self, task: Task) -> Handler:
        return cast(Handler, import_module(HANDLERS[task.kind]))

    def _perform(self, lease: Lease) -> None:
        self.lease = lease
        try:
            self._run_or_fail(self.lease)
        except tasks.LeaseLost:
            log.info("task dropped")
            _sweep(lease.task)
        except TRANSIENT as error:
            log.warning("task will be tried again", error=cause_of(error))
            self.lease = None
            self._hand_back(lease.task, str(error) if isinstance(error, StorageError) else None)
            _sweep(lease.task)
        finally:
            self.lease = None

    def _run_or_fail(self, lease: Lease) -> None:
        handler = self.handler(lease.task)
        if reason := _given_up(lease.task):
            log.warning("task given up", reason=reason)
            handler.fail(lease.task, "crashed", reason)
            return
        try:
            handler.run(lease)
        except tasks.LeaseLost:
            raise
        except (Exception, SystemExit) as error:
            outages.raise_if_one(error)
            log.exception("task failed")
            handler.fail(lease.task, "error", describe(error))

    def _hand_back(self, task: Task, outage: str | None) -> None:
        """An outage is not the task's fault, so it must not count as a crash."""
        while True:
            time.sleep(SECONDS_AFTER_AN_OUTAGE)
            with suppress(*OUTAGES):
                with writing() as session:
                    tasks.hand_back(session, task, outage)
                return

    def _recycle_if_bloated(self) -> None:
        """TensorFlow leaks with every traced graph. A large data set alone is no reason to restart."""
        self.settled_memory = self.settled_memory or memory.held()
        most = max(settings().slot_megabytes * MEGABYTE, self.settled_memory + TOLERATED_GROWTH)
        if self.trains:
            pipelines = import_module("workers.networks.pipelines")
            most -= ROOM_FOR_LARGE_DATA * pipelines.any_is_large()
            if memory.held() > most:
                pipelines.shed()
        if memory.held() > most:
            end("memory limit reached")

    def _watch(self, details: Json) -> None:
        beaten_at = time.monotonic()
        while True:
            lease = self.lease
            try:
                with autocommitting() as session:
                    slots.beat(session, self.id, details)
                    if lease and not tasks.renew(session, lease.task):
                        lease.lost_at = lease.lost_at or time.monotonic()
                previous, beaten_at = beaten_at, time.monotonic()
                if lease and lease is self.lease:
                    lease.used_seconds += min(beaten_at - previous, LONGEST_BEAT)
                    self._enforce(lease)
                    _charge(lease)
            except Exception as error:  # The heartbeat must outlive any outage.
                log.warning("heartbeat failed", error=cause_of(error))
            time.sleep(BEAT_SECONDS)

    def _enforce(self, lease: Lease) -> None:
        if lease.lost_at:
            if time.monotonic() - lease.lost_at > SECONDS_TO_LET_GO:
                end("a dropped task did not stop", lease.task)
        elif lease.used_seconds > lease.allowed_seconds + LONGEST_BEAT:
            message = f"It was still running after {lease.allowed_seconds:.0f} s."
            self.handler(lease.task).fail(lease.task, "timeout", message)
            end("a task hung", lease.task)


def _charge(lease: Lease) -> None:
    previous, lease.charged_at = lease.charged_at, time.monotonic()
    with autocommitting() as session:
        shares.charge(session, lease.task, min(lease.charged_at - previous, LONGEST_BEAT))


def _sweep(task: Task) -> None:
    """A task that did not finish may have stored files, even after its job or its data was deleted."""
    if task.job_id:
        with suppress(tasks.LeaseLost, Problem, *OUTAGES), autocommitting() as session:
            leftovers.condemn(session, files.job_folder(task.job_id))
            if session.get(Job, task.job_id) is None:
                leftovers.clear(files.job_folder(task.job_id))
            if task.kind in ("train", "deliver") and (dataset := setup(task.job_id).dataset):
                leftovers.condemn(session, files.dataset_folder(dataset))


def _device() -> str:
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    return "cpu" if gpu in ("", "-1") else f"gpu:{gpu}"


def _given_up(task: Task) -> str | None:
    if (tries := task.crashes + task.losses) >= MOST_TRIES or task.crashes >= MOST_CRASHES:
        return f"Its worker process died or stopped answering {tries} times. {task.death or ''}".strip()
    return None


def end(reason: str, task: Task | None = None) -> NoReturn:
    log.info("slot restarts", reason=reason, job_id=task and task.job_id)
    try:
        if task:
            _sweep(task)
    finally:
        os._exit(0)
