"""From networks' logits to probabilities that come true as often as they say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.datasets.profile import Array
from app.targets.base import HeldOut, Tensor, Truth, pooled

SOFTNESSES = (0.15, 0.05, 0.5, 1.5)
MOST_VALUES_FITTED = 200_000


@dataclass(frozen=True)
class Calibration:
    """Label smoothing and class weights are undone, the networks' log-probabilities are averaged, and the
    mean is scaled and shifted.
    """

    log_weights: Array
    """Of the classes, in training."""
    log_prior: Array
    softness: float = SOFTNESSES[0]
    """Smoothing puts a floor under each probability. This is how far from it noise reaches, as its share."""
    sharpness: float = 1.0
    prior_power: float = 0.0

    def evidence(self, logits: Array, smoothing: float) -> Array:
        """Of one network."""
        from scipy.special import softmax

        logits = np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits
        if floor := smoothing / logits.shape[1]:
            logits = np.log(np.logaddexp(0, (softmax(logits, axis=1) / floor - 1) / self.softness))
        return logits - self.log_weights

    def probabilities(self, evidence: Array) -> Array:
        from scipy.special import softmax

        found: Array = softmax(self.sharpness * evidence + self.prior_power * self.log_prior, axis=1)
        return found

    def layers(self, outputs: Sequence[Tensor], smoothings: Sequence[float]) -> Tensor:
        """The same in Keras."""
        from keras import layers, ops

        evidence = []
        for x, smoothing in zip(outputs, smoothings, strict=True):
            x = layers.Concatenate()([ops.zeros_like(x), x]) if x.shape[-1] == 1 else x
            if floor := smoothing / x.shape[-1]:
                above_floor = layers.Rescaling(1 / (floor * self.softness), -1 / self.softness)
                x = ops.log(ops.softplus(above_floor(layers.Activation("softmax")(x))))
            evidence.append(x)
        mean = layers.Average()(evidence) if len(evidence) > 1 else evidence[0]
        offset = self.prior_power * self.log_prior - self.sharpness * self.log_weights
        return layers.Activation("softmax")(layers.Rescaling(self.sharpness, offset.tolist())(mean))

    def pooled_evidence(self, networks: Sequence[HeldOut]) -> tuple[Array, Array]:
        evidence = [self.evidence(each.outputs, each.smoothing) for each in networks]
        return pooled([each.rows for each in networks], evidence)

    def fitted(self, truth: Truth, networks: Sequence[HeldOut]) -> "Calibration":
        smoothed = any(each.smoothing for each in networks)
        starts = [
            Calibration(self.log_weights, self.log_prior, each)
            for each in SOFTNESSES[: None if smoothed else 1]
        ]
        return min((start._scaled(truth, networks) for start in starts), key=lambda fit: fit[0])[1]

    def _scaled(self, truth: Truth, networks: Sequence[HeldOut]) -> tuple[float, "Calibration"]:
        """Weak priors keep the fit finite where the rows are few, or all right."""
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        rows, evidence = self.pooled_evidence(networks)
        step = -(-evidence.size // MOST_VALUES_FITTED)
        evidence, truth = evidence[::step], truth[rows[::step]]
        right = truth.y[:, None] == np.arange(evidence.shape[1])

        def loss(point: Array) -> tuple[float, Array]:
            sharpness = np.exp(point[0])
            logs = log_softmax(sharpness * evidence + point[1] * self.log_prior, axis=1)
            slope = truth.weighed(np.exp(logs) - right)
            gradient = [sharpness * (slope * evidence).sum(), slope.sum(0) @ self.log_prior]
            return point @ point - truth.weighed(logs[right]).sum(), 2 * point + gradient

        best = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[(-7, 3), (-3, 3)])
        sharpness, power = float(np.exp(best.x[0])), float(best.x[1])
        return best.fun, Calibration(self.log_weights, self.log_prior, self.softness, sharpness, power)
