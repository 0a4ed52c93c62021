"""A task in the hands of a slot."""

import re
import time
from dataclasses import dataclass, field
from typing import Protocol

from app.errors import Problem
from app.store.tables import Task
from app.store.tasks import LeaseLost
from app.supervision import memory

_COLOUR_CODES = re.compile(r"\x1b\[[\d;]*m")
"""Keras colours its errors for a terminal."""


@dataclass
class Lease:
    task: Task
    allowed_seconds: float = float("inf")
    used_seconds: float = 0.0
    """Counted by the slot's heartbeat, so that an outage or a freeze is not held against the task."""
    lost_at: float | None = None
    pressed: bool = False
    """Its job is too near its end to wait for this process to be replaced."""
    charged_at: float = field(default_factory=time.monotonic)

    def allow(self, seconds: float) -> None:
        """If the task still runs after this long it fails, and the process is replaced."""
        self.used_seconds, self.allowed_seconds = 0.0, seconds

    def check(self) -> None:
        if self.lost_at is not None:
            raise LeaseLost


class Handler(Protocol):
    """A module that does one kind of task. Both functions end the task in SQL."""

    def run(self, lease: Lease) -> None: ...
    def fail(self, task: Task, failure: str, message: str) -> None: ...


def describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, Problem) else f"{type(error).__name__}: {error}"
    if _is_for_memory(error):
        text = f"It ran out of memory while its process held {memory.in_words(memory.held())}. {text}"
    return _COLOUR_CODES.sub("", text)[:2000]


def _is_for_memory(error: BaseException) -> bool:
    """TensorFlow's error goes by its name, as not every slot loads TensorFlow. LightGBM quotes C++'s."""
    native = type(error).__name__ == "ResourceExhaustedError" or "std::bad_alloc" in str(error)
    return native or isinstance(error, MemoryError)
