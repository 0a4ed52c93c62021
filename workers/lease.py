"""A task in the hands of a slot."""

import faulthandler
import time
from dataclasses import dataclass
from typing import Protocol

from app.errors import Problem
from app.store.tables import Task
from app.store.tasks import LeaseLost

GRACE_FOR_A_HELD_GIL = 20


@dataclass
class Lease:
    task: Task
    allowed_seconds: float = 0.0
    ends_at: float = float("inf")
    lost_at: float | None = None

    def allow(self, seconds: float) -> None:
        """If the task still runs after this long it fails, and the process is replaced."""
        self.allowed_seconds, self.ends_at = seconds, time.monotonic() + seconds
        # Code that hangs while holding the GIL also stops the heartbeat thread. This timer needs no GIL.
        faulthandler.dump_traceback_later(seconds + GRACE_FOR_A_HELD_GIL, exit=True, file=2)

    def check(self) -> None:
        if self.lost_at is not None:
            raise LeaseLost


class Handler(Protocol):
    """A module that does one kind of task. Both functions end the task in SQL."""

    def run(self, lease: Lease) -> None: ...
    def fail(self, task: Task, failure: str, message: str) -> None: ...


def describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, Problem) else f"{type(error).__name__}: {error}"
    return text[:2000]
