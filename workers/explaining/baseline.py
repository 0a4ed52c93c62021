"""The score of a plain linear or logistic model, on the same splits as the delivered one."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from app.datasets.profile import Array
from app.kinds.pipeline import Pipeline
from app.targets import linear
from app.targets.intervals import Scored
from app.targets.linear import Matrix
from app.targets.registry import traits_of

PENALTIES = (1000.0, 100.0, 10.0, 1.0, 0.1, 0.01)
MOST_STEPS = 80
USUAL_STEPS = 250
"""Of all fits together."""
SECONDS_PER_STEP = 2e-4
SECONDS_PER_OUTPUT = {"classes": 3e-8, "quantities": 5e-9}
SECONDS_PER_DENSE_VALUE = 5e-10
SECONDS_PER_WEIGHT = {"dense": 1e-10, "sparse": 2e-9}
"""For each value of a row, and each output. All of these are for one step."""


class Baseline:
    """Its ridge penalty is chosen on the validation rows. It then learns from those too."""

    def __init__(self, pipeline: Pipeline, metric: str) -> None:
        self.pipeline, self.metric, self.splits = pipeline, metric, pipeline.splits
        self.target = pipeline.target.with_loss("squared_error", pipeline.truth[self.splits.train])

    def seconds(self) -> float | None:
        """A guess for one core. None for a kind of data that a linear model cannot read."""
        if (size := self.pipeline.linear_size()) is None:
            return None
        (dense, sparse), classes = size, traits_of(self.pipeline.profile).has_classes
        output = SECONDS_PER_WEIGHT["dense"] * dense + SECONDS_PER_WEIGHT["sparse"] * sparse
        output += SECONDS_PER_OUTPUT["classes" if classes else "quantities"]
        row = SECONDS_PER_DENSE_VALUE * dense + output * self.target.width
        return USUAL_STEPS * (SECONDS_PER_STEP + row * len(self.pipeline.refit_rows()))

    def score(self, share: float = 1) -> float | None:
        """It learns from this share of the rows."""
        train, validation = (_thinned(rows, share) for rows in (self.splits.train, self.splits.validation))
        read, truth = self.pipeline.linear_features(train), self.pipeline.truth[validation]
        learnt, held_out, fits = read(train), read(validation), list[tuple[float, float, Array]]()
        for l2 in PENALTIES:
            predictions = self._fitted(train, learnt, l2)(held_out)
            fits.append((self.target.validation_loss(truth, predictions), l2, predictions))
            if fits[1:] and fits[-1][0] >= fits[-2][0]:
                break
        _, l2, predictions = min(fits, key=lambda fit: fit[0])
        decision = self.target.decision(self.metric, truth, predictions)
        rows, test = np.union1d(train, validation), self.splits.test
        predict = self._fitted(rows, read(rows), l2)
        predictions = np.concatenate([predict(read(piece)) for piece in self.pipeline.pieces(test)])
        return Scored(self.target, self.metric, self.pipeline.truth[test], predictions, decision).on()

    def _fitted(self, rows: Array, learnt: list[Matrix], l2: float) -> Callable[[list[Matrix]], Array]:
        """The penalty draws the model towards the best constant, and not towards zero."""
        slope = linear.slope_of(self.target.objectives(self.pipeline.truth), rows, "log")
        constant = self._weights([_ones(learnt)], slope, 0)
        weights = self._weights([*learnt, _ones(learnt)], lambda outputs: slope(outputs + constant), l2)

        def predictions(asked: list[Matrix]) -> Array:
            outputs = linear.product([*asked, _ones(asked)], weights) + constant
            return self.target.predictions(outputs.astype("float64"), 0, {})

        return predictions

    def _weights(self, blocks: list[Matrix], slope: linear.Slope, l2: float) -> Array:
        for weights in islice(linear.descent(blocks, slope, self.target.width, l2), MOST_STEPS):
            latest = weights
        return latest


def _ones(blocks: list[Matrix]) -> Array:
    return np.ones((blocks[0].shape[0], 1), "float32")


def _thinned(rows: Array, share: float) -> Array:
    return np.sort(np.random.default_rng(0).permutation(rows)[: max(1, round(share * len(rows)))])
