"""What a job gets for the settings that it leaves out."""

import math
from dataclasses import dataclass, field, replace

from app.evolution.founders import Design
from app.evolution.genes import Params
from app.modules.declaration import Gene, Genes
from app.modules.values import number, one_of

COMMON_GENES: Genes = {
    "schedule": Gene(one_of("constant", "cosine", "linear"), "constant"),
    "label_smoothing": Gene(number(0, 0.5), 0),
}
"""Training genes. Their declared defaults are plain training, which the classic strategy uses."""

WIDTH_GENES = ("units", "filters", "out_channels")
ADAMW: dict[str, Params] = {"AdamW": {"beta_2": 0.99}}
SCHEDULED: Params = {"schedule": "cosine", "label_smoothing": [0, 0.1]}


@dataclass(frozen=True)
class Means:
    """What a job has for a probe's features."""

    seconds: float
    """Of one ordinary core."""
    slots: int
    networks: list[str]
    """The pretrained ones that it may use, the best first."""
    insisted: bool
    """Whether the user asked for a probe or a network, whatever the data and the budget."""
    small: bool
    """Whether the user wants a small model."""


@dataclass(frozen=True)
class Preset:
    batch_size: int
    epochs: int
    """Of a candidate's first training in the adaptive strategy."""
    training_genes: Genes
    """The training genes that this kind of data has."""
    classic_modules: dict[str, Params]
    modules: dict[str, Params]
    training_domains: Params
    designs: list[Design]
    optimizers: dict[str, Params] = field(default_factory=lambda: ADAMW)
    few_rows: int = 0
    """Up to so many, a job of the usual budget cross-validates."""
    row_bytes: float = 0
    """What a slot needs for each row whose encoding it fits."""
    is_held_whole: bool = False
    """Whether no row can stay on disk."""

    def designs_for(self, size_counts: bool) -> list[Design]:
        """Where size counts, narrower forms of the widest design come before the less usual designs."""
        if not size_counts:
            return self.designs
        widest = max(
            self.designs, key=lambda each: max(each.parts[0].params.get(name, 0) for name in WIDTH_GENES)
        )
        narrow = [_narrowed(widest, divisor) for divisor in (4, 2, 8)]
        return [*self.designs[:2], *narrow, *self.designs[2:]]


def _narrowed(design: Design, divisor: int) -> Design:
    """A narrow network has no capacity to spare for dropout, and bins would be most of its size."""

    def narrowed(params: Params) -> Params:
        widths = {name: max(1, params[name] // divisor) for name in WIDTH_GENES if name in params}
        return params | widths | {"dropout_rate": 0}

    parts = [replace(part, params=narrowed(part.params)) for part in design.parts]
    return replace(design, parts=parts, hyperparameters=design.hyperparameters | {"numeric_bins": 0})


def batch_size_for(rows: int, largest: int) -> int:
    """A power of two that gives about 50 steps an epoch."""
    return int(min(max(2 ** round(math.log2(rows / 80)), 32), largest))


def epochs_for(steps: int, rows: int, batch_size: int) -> int:
    """Enough epochs for about `steps` updates. Two thirds of the rows are trained on."""
    return max(1, round(steps / math.ceil(rows * 0.64 / batch_size)))
