"""From logits to probabilities that come true as often as they say."""

from dataclasses import dataclass, replace

import numpy as np

from app.datasets.profile import Array
from app.targets.base import Json, Tensor, Truth

SOFTNESSES = (0.15, 0.05, 0.5, 1.5)
MOST_VALUES_FITTED = 200_000


@dataclass(frozen=True)
class Calibration:
    """Label smoothing and class weights are undone, and the result is scaled and shifted."""

    log_weights: Array
    """Of the classes, in training."""
    log_prior: Array
    softness: float = SOFTNESSES[0]
    """Smoothing puts a floor under each probability. This is how far from it noise reaches, as its share."""
    sharpness: float = 1.0
    prior_power: float = 0.0

    @property
    def settings(self) -> Json:
        return {"softness": self.softness, "sharpness": self.sharpness, "prior_power": self.prior_power}

    def logits(self, outputs: Array, smoothing: float) -> Array:
        return self.sharpness * self._evidence(outputs, smoothing) + self.prior_power * self.log_prior

    def layers(self, x: Tensor, smoothing: float) -> Tensor:
        """`logits` in Keras."""
        from keras import layers, ops

        x = layers.Concatenate()([ops.zeros_like(x), x]) if x.shape[-1] == 1 else x
        if floor := smoothing / x.shape[-1]:
            above_floor = layers.Rescaling(1 / (floor * self.softness), -1 / self.softness)
            x = ops.log(ops.softplus(above_floor(layers.Activation("softmax")(x))))
        offset = self.prior_power * self.log_prior - self.sharpness * self.log_weights
        return layers.Rescaling(self.sharpness, offset.tolist())(x)

    def fitted(self, truth: Truth, outputs: Array, smoothing: float) -> "Calibration":
        step = -(-outputs.size // MOST_VALUES_FITTED)
        starts = [replace(self, softness=each) for each in SOFTNESSES[: None if smoothing else 1]]
        fits = [start._scaled(truth[::step], start._evidence(outputs[::step], smoothing)) for start in starts]
        return min(fits, key=lambda fit: fit[0])[1]

    def _evidence(self, outputs: Array, smoothing: float) -> Array:
        logits = np.hstack([np.zeros_like(outputs), outputs]) if outputs.shape[1] == 1 else outputs
        if floor := smoothing / logits.shape[1]:
            logits = np.log(np.logaddexp(0, (softmax(logits) / floor - 1) / self.softness))
        evidence: Array = logits - self.log_weights
        return evidence

    def _scaled(self, truth: Truth, evidence: Array) -> tuple[float, "Calibration"]:
        """Weak priors keep the fit finite where the rows are few, or all right."""
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        right = truth.y[:, None] == np.arange(evidence.shape[1])

        def loss(point: Array) -> tuple[float, Array]:
            sharpness = np.exp(point[0])
            logs = log_softmax(sharpness * evidence + point[1] * self.log_prior, axis=1)
            slope = truth.weighed(np.exp(logs) - right)
            gradient = [sharpness * (slope * evidence).sum(), slope.sum(0) @ self.log_prior]
            return point @ point - truth.weighed(logs[right]).sum(), 2 * point + gradient

        best = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[(-7, 3), (-3, 3)])
        return best.fun, replace(self, sharpness=float(np.exp(best.x[0])), prior_power=float(best.x[1]))


def softmax(logits: Array) -> Array:
    from scipy import special

    probabilities: Array = special.softmax(logits, axis=1)
    return probabilities
