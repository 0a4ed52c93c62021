"""One worker process, which is one slot: `python -m workers.main QUEUE SLOT_ID`.

With a broker, each slot is a Celery worker of its own with the solo pool. `neatwork worker` restarts those
that end. So nothing forks after TensorFlow has started, and a killed slot cannot leave a pool's lock held.
"""

import os
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from app import broker, logs
from workers.slot import Slot

LONGEST_WAIT_FOR_A_MESSAGE = 2


def _end_with_supervisor() -> None:
    """Standard input is a pipe from the supervisor, which closes however that process ends."""
    os.read(0, 1)
    os._exit(0)


def _consume(slot: Slot, calls: SimpleQueue[threading.Event]) -> None:
    celery = broker.make_celery()

    @celery.task(name=broker.WORK)
    def work(task_id: int) -> None:
        """The slot takes whichever task is next in fairness. Waiting leaves other messages to idle slots."""
        calls.put(drained := threading.Event())
        drained.wait()

    celery.WorkController(
        hostname=f"{slot.queue}@{slot.id}",
        queues=[slot.queue],
        pool="solo",
        concurrency=1,
        # Celery's event loop stops receiving for good if Redis restarts during an acknowledgement.
        use_eventloop=False,
        without_heartbeat=True,
        without_gossip=True,
        without_mingle=True,
    ).start()


def _follow_messages(slot: Slot) -> None:
    """Work on each message, and now and then without one, so that jobs outlive a broken broker."""
    calls: SimpleQueue[threading.Event] = SimpleQueue()
    threading.Thread(target=_consume, args=[slot, calls], daemon=True).start()
    while True:
        drained = threading.Event()
        with suppress(Empty):
            drained = calls.get(timeout=LONGEST_WAIT_FOR_A_MESSAGE)
        slot.drain()
        drained.set()


def _watch_the_table(slot: Slot) -> None:
    while True:
        slot.wait_for_work()
        slot.drain()


def serve(slot: Slot) -> None:
    slot.start()
    if broker.in_use():
        _follow_messages(slot)
    else:
        _watch_the_table(slot)


def begin() -> None:
    """What every slot's process does first."""
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    logs.configure()


if __name__ == "__main__":
    begin()
    serve(Slot(*sys.argv[1:]))
