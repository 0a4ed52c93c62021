"""What a row's texts say of the target, as a few numbers that forests and networks can read."""

from dataclasses import dataclass
from itertools import islice

from keras import layers

from app.datasets.profile import Array
from app.kinds.table.network.effects import out_of_fold
from app.kinds.table.network.ngrams import NGrams
from app.modules.layers import Tensor, with_weights
from app.targets import linear

L2 = 1.0
STEPS = 12


@dataclass(frozen=True)
class TextEffects:
    """A ridge regression of the outcomes on each text column's n-grams."""

    ngrams: list[NGrams]
    outcomes: Array

    def _weights(self, rows: Array) -> Array:
        y = (self.outcomes[rows] - self.outcomes[rows].mean(0)).astype("float32")
        *_, weights = islice(linear.descent(self._blocks(rows), lambda f: f - y, y.shape[1], L2), STEPS)
        return weights

    def _blocks(self, rows: Array | slice) -> list[linear.Matrix]:
        return [each.matrix[rows] for each in self.ngrams]

    def features(self, trained: Array, folds: Array) -> Array:
        return out_of_fold(self._predicted, trained, folds)

    def _predicted(self, learnt: Array, rows: Array | slice) -> Array:
        return linear.product(self._blocks(rows), self._weights(learnt))

    def layers(self, inputs: list[Tensor], rows: Array) -> Tensor:
        kernels = linear.by_block(self._blocks(rows[:1]), self._weights(rows))
        parts = [
            with_weights(layers.Dense(kernel.shape[1], use_bias=False), each.layers(x), [kernel])
            for each, x, kernel in zip(self.ngrams, inputs, kernels, strict=True)
        ]
        return layers.Add()(parts) if parts[1:] else parts[0]
