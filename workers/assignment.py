"""A trial in a worker's hands: all that it needs, what it leaves, and how it can fail."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from app.datasets.profile import Array
from app.datasets.splits import Fold
from app.evolution.genes import Params
from app.evolution.state import Genome
from app.modules.base import ModuleType
from app.search.config import JobConfig
from app.search.trial import Order, derived_seed, training_genes
from app.store import files
from app.targets.base import Target, pooled

if TYPE_CHECKING:
    from app.kinds.pipeline import Pipeline


class TooLarge(Exception):
    pass


class Diverged(Exception):
    pass


class TimedOut(Exception):
    pass


def check_sizes(config: JobConfig, subject: str, sizes: Mapping[str, int]) -> None:
    """`sizes` are those of one fold's model, by the names of their limits."""
    for name, size in sizes.items():
        limit, own = getattr(config.limits, name), getattr(config.limits_of_a_fold, name)
        if size > own:
            share = f", which leaves {own:,} for each fold" if own < limit else ""
            raise TooLarge(f"{subject} has {size:,} {name}; limits.{name} is {limit:,}{share}.")


@dataclass(frozen=True)
class Assignment:
    pipeline: "Pipeline"
    config: JobConfig
    types: Mapping[str, ModuleType]
    genome: Genome
    order: Order
    check: Callable[[], None] = lambda: None
    """Raises if the training must stop."""
    ends_at: float | None = None
    """On `time.monotonic`."""
    pace: Sequence[Sequence[float]] | None = None
    """In a replay, it stands in for the clock."""
    inherited: list[Array] | None = None
    """Weights to start from."""

    @property
    def genes(self) -> Params:
        return training_genes(self.genome)

    @property
    def target(self) -> Target:
        return self.pipeline.target_for(self.genes)

    @property
    def smoothing(self) -> float:
        return float(self.genes.get("label_smoothing", 0))

    @property
    def seconds(self) -> float:
        """For each fold. A replay has no limit, as it follows the original's pace."""
        return (self.pace is None and self.order.seconds) or math.inf

    @property
    def samples(self) -> bool:
        """Whether short trials may learn from some of the rows. Classic ones learn them all."""
        return self.config.strategy != "classic" and self.config.training.sample_rows is not None

    @property
    def epoch_rows(self) -> int | None:
        """Of sampled data. So a trial's epochs cost the same on each rung, whichever rows they draw on."""
        sample = len(self.pipeline.sample)
        return sample if self.samples and sample < len(self.pipeline.splits.train) else None

    @cached_property
    def folds(self) -> list[Fold]:
        final = self.order.rung == "final"
        return [self.pipeline.final_fold(self.order.fold)] if final else self.pipeline.folds

    def measured(self, rows: Array, outputs: Array) -> dict[str, float]:
        """For a point of the trial's curve."""
        target, metric, truth = self.target, self.config.metric, self.pipeline.truth[rows]
        pair = truth, target.predictions(outputs, self.smoothing, {})
        point = {"validation_loss": target.validation_loss(*pair)}
        if target.scorable(metric, truth):
            point["fitness"] = target.measure(metric, *pair, target.decision(metric, *pair))
        return point

    def seed(self, fold: int) -> int:
        return derived_seed(
            self.config.seed, self.order.candidate, self.order.repeat * len(self.folds) + fold
        )


@dataclass(frozen=True)
class Bag:
    """Models of one genome that each left out other rows. Their outputs are averaged."""

    members: list[list[Array]]
    """Each one's weights."""
    rows: Array
    outputs: Array
    """For `rows`, by the members that did not learn them."""

    @classmethod
    def of(cls, members: list[list[Array]], folds: Sequence[Fold], outputs: Sequence[Array]) -> Self:
        """`outputs` are for each fold's scored rows."""
        return cls(members, *pooled([fold.scored for fold in folds], outputs))

    @classmethod
    def joined(cls, bags: Sequence["Bag"]) -> Self:
        scored = [bag for bag in bags if len(bag.rows)] or bags[:1]
        held_out = pooled([bag.rows for bag in scored], [bag.outputs for bag in scored])
        return cls([member for bag in bags for member in bag.members], *held_out)

    def save(self, key: str) -> None:
        weights = {str(at): each for at, each in enumerate(a for member in self.members for a in member)}
        held_out = {"rows": self.rows, "outputs": self.outputs.astype("float32")}
        files.put_arrays(key, weights | held_out | {"members": np.array(len(self.members))})

    @classmethod
    def load(cls, key: str) -> Self:
        """A file from schema 0001 holds the weights of one network, and nothing else."""
        arrays = files.arrays(key)
        count, rows = int(arrays.pop("members", 1)), arrays.pop("rows", np.zeros(0, int))
        outputs, weights = arrays.pop("outputs", np.zeros(0)).astype("float64"), list(arrays.values())
        each = len(weights) // count
        return cls([weights[at * each : (at + 1) * each] for at in range(count)], rows, outputs)
