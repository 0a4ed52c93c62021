"""A spare training slot: `python -m workers.spare spare SLOT_ID`. It takes no messages."""

import sys
import time

from app.store import spares, tasks
from app.store.database import reading, writing
from app.store.tables import Task
from workers.main import begin
from workers.slot import Slot, end

IDLE_SECONDS = 20
SECONDS_BETWEEN_LOOKS = 0.1


class Spare(Slot):
    def claim(self) -> Task | None:
        with reading() as session:
            if not spares.turns(session):
                return None
        with writing() as session:
            return tasks.claim(session, "train", self.id, spares.turns(session))

    def work_while_needed(self) -> None:
        self.start()
        needed_at = time.monotonic()
        while time.monotonic() - needed_at < IDLE_SECONDS:
            if self.drain():
                needed_at = time.monotonic()
            time.sleep(SECONDS_BETWEEN_LOOKS)
        end("it is no longer needed")


if __name__ == "__main__":
    begin()
    Spare(*sys.argv[1:]).work_while_needed()
