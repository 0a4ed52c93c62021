"""One worker process, which is one slot: `python -m workers.main QUEUE SLOT_ID`.

Each slot is a Celery worker of its own with the solo pool, and `neatwork worker` restarts those that
end. So nothing forks after TensorFlow has started, and a killed slot cannot leave a pool's lock held.
"""

import os
import sys
import threading

from app import broker, logs
from workers.slot import Slot

celery = broker.make_celery()


def _end_with_supervisor() -> None:
    """Standard input is a pipe from the supervisor, which closes however that process ends."""
    os.read(0, 1)
    os._exit(0)


def serve(slot: Slot) -> None:
    @celery.task(name=broker.WORK)
    def work(task_id: int) -> None:
        """The slot takes whichever task is next in fairness, which need not be this one."""
        slot.drain()

    slot.start()
    celery.WorkController(
        hostname=f"{slot.queue}@{slot.id}",
        queues=[slot.queue],
        pool="solo",
        concurrency=1,
        without_heartbeat=True,
        without_gossip=True,
        without_mingle=True,
    ).start()


if __name__ == "__main__":
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    logs.configure()
    serve(Slot(*sys.argv[1:]))
