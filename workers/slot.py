"""A worker process: it claims tasks, keeps their leases, and ends itself when it must be replaced."""

import os
import socket
import threading
import time
from contextlib import suppress
from importlib import import_module
from typing import NoReturn, cast

import psutil
import structlog

from app.modules import registry
from app.modules.builtin import BUILT_IN
from app.settings import MEGABYTE, settings
from app.store import files, slots, tasks
from app.store.database import OUTAGES, autocommitting, reading, writing
from app.store.files import StorageError
from app.store.tables import Job, Json, Task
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
TRANSIENT = (*OUTAGES, StorageError)
MOST_CRASHES = 4
MOST_TRIES = 6
BEAT_SECONDS = 0.75
LONGEST_BEAT = 3.0
SECONDS_TO_LET_GO = 2.0
SECONDS_AFTER_AN_OUTAGE = 1.0
DEFAULT_ALLOWANCE = 1800
TOLERATED_GROWTH = 400 * MEGABYTE
log = structlog.get_logger("workers.slot")


class Slot:
    def __init__(self, queue: str, slot_id: str) -> None:
        self.queue, self.id = queue, slot_id
        self.lease: Lease | None = None
        self.settled_memory = 0

    def start(self) -> None:
        """Warm up, then report in. Only a slot that can start work at once counts as ready."""
        if runtime := import_module("workers.networks.runtime") if self.queue == "train" else None:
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

    def drain(self) -> None:
        """Work until the queue is empty: on tiny candidates a message each would be the main cost."""
        try:
            while task := self._claim():
                with structlog.contextvars.bound_contextvars(job_id=task.job_id, task=task.kind):
                    self._perform(lease := Lease(task, DEFAULT_ALLOWANCE))
                if not lease.pressed:
                    self._recycle_if_bloated()
        except TRANSIENT as error:
            log.warning("database unreachable", error=type(error).__name__)
            time.sleep(SECONDS_AFTER_AN_OUTAGE)

    def wait_for_work(self) -> None:
        """An outage ends the wait, and `drain` reports it."""
        with suppress(*OUTAGES):
            tasks.wait_for_one(self.queue)

    def _claim(self) -> Task | None:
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
            log.warning("task will be tried again", error=_cause(error))
            self.lease = None
            self._hand_back(lease.task)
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
        except (tasks.LeaseLost, *TRANSIENT):
            raise
        except (Exception, SystemExit) as error:
            log.exception("task failed")
            handler.fail(lease.task, "error", describe(error))

    def _hand_back(self, task: Task) -> None:
        """An outage is not the task's fault, so it must not count as a crash."""
        while True:
            time.sleep(SECONDS_AFTER_AN_OUTAGE)
            with suppress(*OUTAGES):
                with writing() as session:
                    tasks.hand_back(session, task)
                return

    def _recycle_if_bloated(self) -> None:
        """TensorFlow leaks with every traced graph. A large data set alone is no reason to restart."""
        if self._is_bloated() and self.queue == "train":
            import_module("workers.networks.pipelines").shed()
        if self._is_bloated():
            _exit("memory limit reached")

    def _is_bloated(self) -> bool:
        memory = psutil.Process().memory_info().rss
        self.settled_memory = self.settled_memory or memory
        return memory > max(settings().slot_megabytes * MEGABYTE, self.settled_memory + TOLERATED_GROWTH)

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
            except Exception as error:  # The heartbeat must outlive any outage.
                log.warning("heartbeat failed", error=type(error).__name__)
            time.sleep(BEAT_SECONDS)

    def _enforce(self, lease: Lease) -> None:
        if lease.lost_at:
            if time.monotonic() - lease.lost_at > SECONDS_TO_LET_GO:
                _exit("a dropped task did not stop", lease.task)
        elif lease.used_seconds > lease.allowed_seconds + LONGEST_BEAT:
            message = f"It was still running after {lease.allowed_seconds:.0f} s."
            self.handler(lease.task).fail(lease.task, "timeout", message)
            _exit("a task hung", lease.task)


def _sweep(task: Task) -> None:
    """A task may have stored files after its job was deleted."""
    with suppress(*TRANSIENT):
        with reading() as session:
            deleted = task.job_id and session.get(Job, task.job_id) is None
        if deleted:
            files.remove(files.job_folder(str(task.job_id)))


def _device() -> str:
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    return "cpu" if gpu in ("", "-1") else f"gpu:{gpu}"


def _given_up(task: Task) -> str | None:
    if (tries := task.crashes + task.losses) >= MOST_TRIES or task.crashes >= MOST_CRASHES:
        return f"Its worker process died or stopped answering {tries} times."
    return None


def _cause(error: Exception) -> str:
    """A database error's text may quote its connection settings."""
    return str(error) if isinstance(error, StorageError) else type(error).__name__


def _exit(reason: str, task: Task | None = None) -> NoReturn:
    log.info("slot restarts", reason=reason, job_id=task and task.job_id)
    os._exit(0)
