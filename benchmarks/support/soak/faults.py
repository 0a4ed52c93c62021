"""What the soak test does to a cluster. The seed decides the faults, their order and their lengths."""

import random
import signal
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import httpx
import psutil

from app.store.database import OUTAGES
from benchmarks.support.soak.cluster import WORKERS, Cluster
from benchmarks.support.soak.users import SECONDS_OF_PATIENCE
from tests.support.service import until
from workers.slot import MOST_CRASHES, MOST_TRIES

SECONDS_TO_FIND_IT_BUSY = 1
FAULTS_TO_A_TRIAL = 4
WORN = f"SELECT id FROM tasks WHERE crashes >= {MOST_CRASHES - 2} OR crashes + losses >= {MOST_TRIES - 3}"


def send(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def freeze(processes: list[psutil.Process], seconds: float) -> None:
    send(processes, signal.SIGSTOP)
    time.sleep(seconds)
    send(processes, signal.SIGCONT)


@dataclass
class Strike:
    """One fault. It waits until its target is up, so that it never falls on nothing."""

    cluster: Cluster
    rng: random.Random
    landed: threading.Event
    """The next fault may come, while this one lasts."""

    def slot(self, *queues: str) -> psutil.Process:
        """A busy one, if there is one soon.

        No slot is harmed while a task is near its last try, as failing such a task is right.
        """
        patient_until = time.monotonic() + SECONDS_TO_FIND_IT_BUSY

        def found() -> list[psutil.Process]:
            with suppress(*OUTAGES):
                slots = {
                    each: row for each, row in self.cluster.slots_of(*WORKERS).items() if row.queue in queues
                }
                busy = [each for each, row in slots.items() if row.busy]
                if not self.cluster.rows(WORN):
                    return busy or list(slots) * (time.monotonic() > patient_until)
            return []

        return self.rng.choice(until(found, pause=0.05))

    def worker(self) -> list[psutil.Process]:
        """A supervisor, and then its slots."""
        queues = self.rng.choice([("train",), ("train",), ("control", "serve", "bulk")])

        def found() -> list[psutil.Process]:
            slot = self.slot(*queues)
            return next((each for each in map(self.cluster.family, WORKERS) if slot in each), [])

        return until(found)

    def api(self) -> list[psutil.Process]:
        def answers() -> bool:
            with suppress(httpx.TransportError):
                return self.cluster.http.get("/healthz").is_success
            return False

        until(answers)
        return self.cluster.family("api")

    def last(self, shortest: float, longest: float) -> float:
        self.landed.set()
        return self.rng.uniform(shortest, longest)

    def kill_training_slot(self) -> None:
        send([self.slot("train", "spare")], signal.SIGKILL)

    def kill_control_slot(self) -> None:
        send([self.slot("control")], signal.SIGKILL)

    def kill_serving_slot(self) -> None:
        send([self.slot("serve", "bulk")], signal.SIGKILL)

    def kill_supervisor(self) -> None:
        send(self.worker()[:1], signal.SIGKILL)

    def kill_worker(self) -> None:
        send(self.worker(), signal.SIGKILL)

    def stop_worker(self) -> None:
        send(self.worker()[:1], signal.SIGTERM)

    def freeze_worker(self) -> None:
        freeze(self.worker(), self.last(0.5, 2.5) * self.cluster.lease)

    def freeze_slot(self) -> None:
        freeze([self.slot("train", "spare", "control")], self.last(0.5, 2.5) * self.cluster.lease)

    def kill_api(self) -> None:
        send(self.api()[:1], signal.SIGKILL)

    def kill_api_and_readers(self) -> None:
        send(self.api(), signal.SIGKILL)

    def kill_postgresql(self) -> None:
        self.cluster.postgres.kill()
        time.sleep(self.last(0, 2))
        self.cluster.postgres.start()

    def restart_postgresql(self) -> None:
        self.cluster.postgres.stop("fast")
        time.sleep(self.last(0, 2))
        self.cluster.postgres.start()

    def kill_redis(self) -> None:
        self.cluster.redis.stop()
        time.sleep(self.last(0, 5))
        self.cluster.redis.start()

    def restart_redis(self) -> None:
        self.cluster.redis.process.terminate()
        self.cluster.redis.process.wait()
        self.cluster.redis.start()

    def freeze_redis(self) -> None:
        freeze([psutil.Process(self.cluster.redis.process.pid)], self.last(1, 5))

    def unmount_storage(self) -> None:
        """What is written to the empty mount point meanwhile makes this fail."""
        away = self.cluster.storage.rename(self.cluster.home / "unmounted")
        self.cluster.storage.mkdir()
        time.sleep(self.last(0.3, 4))
        away.replace(self.cluster.storage)


@dataclass(frozen=True)
class Fault:
    name: str
    weight: int
    strike: Callable[[Strike], None]
    target: str
    """Two faults on one target do not overlap."""


FAULTS = [
    Fault("Kill a training slot", 10, Strike.kill_training_slot, "slot"),
    Fault("Kill the control slot", 8, Strike.kill_control_slot, "slot"),
    Fault("Kill a serving slot", 5, Strike.kill_serving_slot, "slot"),
    Fault("Kill a worker's supervisor", 4, Strike.kill_supervisor, "slot"),
    Fault("Kill a worker with its slots", 4, Strike.kill_worker, "slot"),
    Fault("Stop a worker with SIGTERM", 3, Strike.stop_worker, "slot"),
    Fault("Freeze a worker with its slots", 6, Strike.freeze_worker, "freezing"),
    Fault("Freeze a slot", 5, Strike.freeze_slot, "freezing"),
    Fault("Kill the API", 5, Strike.kill_api, "api"),
    Fault("Kill the API with its readers", 3, Strike.kill_api_and_readers, "api"),
    Fault("Kill PostgreSQL", 6, Strike.kill_postgresql, "postgresql"),
    Fault("Restart PostgreSQL", 6, Strike.restart_postgresql, "postgresql"),
    Fault("Kill Redis", 6, Strike.kill_redis, "redis"),
    Fault("Restart Redis", 6, Strike.restart_redis, "redis"),
    Fault("Freeze Redis", 5, Strike.freeze_redis, "redis"),
    Fault("Take storage away", 12, Strike.unmount_storage, "storage"),
]


def plan(rng: random.Random, count: int) -> list[Fault]:
    """Each kind once, as far as the count goes, and the rest by their weights."""
    weights = [fault.weight for fault in FAULTS]
    faults = [*rng.sample(FAULTS, len(FAULTS)), *rng.choices(FAULTS, weights, k=count)][:count]
    return rng.sample(faults, count)


def _await_trial(cluster: Cluster, since: float) -> float:
    """Else, on a slow machine, faults would fall on processes that only ever start."""

    def latest() -> float | None:
        with suppress(*OUTAGES):
            return cluster.rows("SELECT max(served_at) FROM jobs WHERE served_at > :since", since=since)[0][0]
        return None

    return until(latest, SECONDS_OF_PATIENCE)


def inflict(cluster: Cluster, rng: random.Random, count: int, pause: float) -> Counter[str]:
    """`pause` is the mean of the seconds between two faults. Returns once all have passed."""
    locks, done = defaultdict[str, threading.Lock](threading.Lock), Counter[str]()

    def run(fault: Fault, strike: Strike, lock: threading.Lock) -> None:
        try:
            with lock:
                fault.strike(strike)
                done[fault.name] += 1
        finally:
            strike.landed.set()

    with ThreadPoolExecutor(len(FAULTS)) as pool:
        running, since = [], time.time()
        for number, fault in enumerate(plan(rng, count), 1):
            if number % FAULTS_TO_A_TRIAL == 0:
                since = _await_trial(cluster, since)
            time.sleep(rng.expovariate(1 / pause))
            strike = Strike(cluster, random.Random(rng.random()), threading.Event())
            running.append(pool.submit(run, fault, strike, locks[fault.target]))
            strike.landed.wait()
            for each in filter(lambda each: each.done(), running):
                each.result()
    for each in running:
        each.result()
    return done
