"""A whole training, cut into chunks so that it can be cancelled, paced and validated on the way."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from app.datasets.profile import Array
from workers.assignment import Diverged
from workers.networks.program import Program

CHUNK_SECONDS = 0.3
SECONDS_TO_SETTLE = 0.1
WARM_UP = 0.1


@dataclass(frozen=True)
class Course:
    rows: Array
    epochs: int
    batch_size: int
    learning_rate: float
    schedule: str
    seed: int
    seconds: float = math.inf
    """Counted after the trace. If the epochs would take longer, the schedule is compressed into fewer."""
    ends_at: float = math.inf
    """The same, as a moment on `time.monotonic`."""
    pace: Sequence[Sequence[float]] = ()
    """An earlier run's, to be followed instead of the clock."""
    epoch_rows: int | None = None
    """If an epoch is not a pass over all the rows."""

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil((self.epoch_rows or len(self.rows)) / self.batch_size)

    def batches(self) -> Iterator[Array]:
        """A pass's last batch is filled up from its first, so that all have one shape."""
        rng = np.random.default_rng(self.seed)
        shape = math.ceil(len(self.rows) / self.batch_size), min(self.batch_size, len(self.rows))
        while True:
            yield from np.resize(rng.permutation(self.rows), shape)

    def rates(self, progress: Array) -> Array:
        if self.schedule == "constant":
            return np.full(len(progress), self.learning_rate)
        decayed = np.maximum(progress - WARM_UP, 0) / (1 - WARM_UP)
        decay = (1 + np.cos(np.pi * decayed)) / 2 if self.schedule == "cosine" else 1 - decayed
        rates: Array = self.learning_rate * np.minimum(progress / WARM_UP, decay)
        return rates


@dataclass
class Run:
    program: Program
    course: Course
    steps: int = 0
    progress: float = 0.0
    step_seconds: float = 0.0
    training_seconds: float = 0.0
    """Without tracing and validation."""
    pace: list[tuple[int, float]] = field(default_factory=list)
    """Steps and progress after each chunk from the first that the clock compressed."""

    def __post_init__(self) -> None:
        self._batches = self.course.batches()
        self._ends_at = self.course.ends_at
        self._planned = self.course.epochs * self.course.steps_per_epoch

    @property
    def epochs(self) -> float:
        return self.steps / self.course.steps_per_epoch

    def train_until(self, goal: float, check: Callable[[], None]) -> float | None:
        """Train up to this share of the schedule. Returns the mean loss, if there was any step to take."""
        losses = []
        while self.progress < goal:
            check()
            losses.append(self._chunk(goal))
            if not np.isfinite(losses[-1]).all():
                raise Diverged(f"The loss stopped being finite in epoch {math.ceil(self.epochs)}.")
        return float(np.concatenate(losses).mean(dtype="float64")) if losses else None

    def _chunk(self, goal: float) -> Array:
        count, progress = self._recorded_chunk(goal) if self.course.pace else self._next_chunk(goal)
        if progress is None:
            # Exact in the step's number, so that how the clock cut the chunks changes nothing.
            positions = (self.steps + np.arange(count) + 0.5) / self._planned
            self.progress = (self.steps + count) / self._planned
        else:
            positions = self.progress + (progress - self.progress) * (np.arange(count) + 0.5) / count
            self.pace = [*(self.pace or [(self.steps, self.progress)]), (self.steps + count, progress)]
            self.progress = progress
        started = time.monotonic()
        batches = np.stack(list(islice(self._batches, count)))
        losses = self.program.train(batches, self.course.rates(positions), self.steps)
        self._time(count, time.monotonic() - started)
        self.steps += count
        return losses

    def _next_chunk(self, goal: float) -> tuple[int, float | None]:
        """How many steps to take; and, once the clock has compressed the schedule, where they lead."""
        remaining = self._remaining()
        stride = (1 - self.progress) / remaining
        affordable = CHUNK_SECONDS / self.step_seconds if self.step_seconds else 1 + 2 * self.steps
        needed = math.ceil((goal - self.progress) / stride - 1e-6)
        count = max(1, min(int(affordable), 8 * self.steps + 1, needed))
        if not self.pace and remaining == self._planned - self.steps:
            return count, None
        return count, 1.0 if count == remaining else self.progress + stride * count

    def _recorded_chunk(self, goal: float) -> tuple[int, float | None]:
        if (uncompressed := int(self.course.pace[0][0]) - self.steps) > 0:
            return min(self._next_chunk(goal)[0], uncompressed), None
        steps, progress = self.course.pace[len(self.pace) or 1]
        return int(steps) - self.steps, progress

    def _remaining(self) -> int:
        remaining = self._planned - self.steps
        if self._ends_at == math.inf or not self.step_seconds:
            return remaining
        # The first few steps are slow, and a schedule once compressed cannot be stretched back.
        if self.training_seconds < SECONDS_TO_SETTLE and time.monotonic() < self._ends_at:
            return remaining
        return max(1, min(remaining, int((self._ends_at - time.monotonic()) / self.step_seconds)))

    def _time(self, count: int, seconds: float) -> None:
        """The first step pays for the trace, so it is left out."""
        if not self.steps:
            self._ends_at = min(self._ends_at, time.monotonic() + self.course.seconds)
            return
        self.training_seconds += seconds
        weight = min(1.0, seconds / min(self.training_seconds, 5 * CHUNK_SECONDS))
        self.step_seconds += weight * (seconds / count - self.step_seconds)
