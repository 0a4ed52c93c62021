"""Optimizer steps: one fused operation per variable where TensorFlow has one, else Keras's own."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from app.evolution.genes import Params
from app.evolution.state import Optimizer
from app.search.optimizers import CLIPPING

Variable = Any
Rates = dict[str, tf.Tensor]

FUSED = ("SGD", "Adam", "AdamW", "RMSprop")
RATES = ("beta_1", "beta_2", "epsilon", "momentum", "rho", "weight_decay")
"""Numbers that a traced graph takes as inputs, so that they need no new trace."""


def is_fused(optimizer: Optimizer) -> bool:
    special = any(optimizer.config.get(option) for option in ("amsgrad", "centered", *CLIPPING))
    return optimizer.class_name in FUSED and not special


def structure(optimizer: Optimizer) -> tuple[str, bool, bool]:
    """What a traced fused step depends on."""
    config = optimizer.config
    return (
        optimizer.class_name.removesuffix("W"),
        bool(config.get("nesterov")),
        bool(config.get("weight_decay")),
    )


class FusedUpdate:
    def __init__(self, optimizer: Optimizer, variables: list[Variable]) -> None:
        self.name, self.nesterov, self.decays = structure(optimizer)
        self.variables = [variable.value for variable in variables]
        self.constraints = [variable.constraint for variable in variables]
        self.moments = [
            [
                tf.Variable(tf.zeros_like(v), shape=v.shape, trainable=False)
                for _ in range(1 if self.name == "SGD" else 2)
            ]
            for v in self.variables
        ]

    def reset(self) -> None:
        for variable, moments in zip(self.variables, self.moments, strict=True):
            for moment in moments:
                moment.assign(tf.zeros_like(variable))

    def __call__(self, gradients: list[tf.Tensor], rate: tf.Tensor, step: tf.Tensor, rates: Rates) -> None:
        apply = self._operation(rate, step, rates)
        decay = rate * rates["weight_decay"]
        for variable, moments, constraint, gradient in zip(
            self.variables, self.moments, self.constraints, gradients, strict=True
        ):
            if gradient is None:
                continue
            # Decay writes in place, so it must wait until the backward pass has read the variable.
            with tf.control_dependencies([gradient]):
                if self.decays:
                    tf.raw_ops.ResourceApplyGradientDescent(var=variable.handle, alpha=decay, delta=variable)
                apply(variable.handle, *(moment.handle for moment in moments), gradient)
                if constraint is not None:
                    variable.assign(constraint(variable.read_value()))

    def _operation(self, rate: tf.Tensor, step: tf.Tensor, rates: Rates) -> Callable[..., None]:
        if self.name == "SGD":
            shared: Params = {"lr": rate, "momentum": rates["momentum"], "use_nesterov": self.nesterov}
            return lambda v, m, g: tf.raw_ops.ResourceApplyKerasMomentum(var=v, accum=m, grad=g, **shared)
        if self.name == "RMSprop":
            shared = {"lr": rate, **{name: rates[name] for name in ("rho", "momentum", "epsilon")}}
            return lambda v, s, m, g: tf.raw_ops.ResourceApplyRMSProp(var=v, ms=s, mom=m, grad=g, **shared)
        beta_1, beta_2, count = rates["beta_1"], rates["beta_2"], tf.cast(step + 1, tf.float32)
        shared = {"lr": rate, "beta1": beta_1, "beta2": beta_2, "epsilon": rates["epsilon"]}
        shared |= {"beta1_power": beta_1**count, "beta2_power": beta_2**count}
        return lambda w, m, v, g: tf.raw_ops.ResourceApplyAdam(var=w, m=m, v=v, grad=g, **shared)


class KerasUpdate:
    def __init__(self, optimizer: Optimizer, variables: list[Variable]) -> None:
        self.optimizer, self.variables = keras_optimizer(optimizer), variables
        self.optimizer.build(variables)

    def reset(self) -> None:
        """It serves one training only, so its state is still new."""

    def __call__(self, gradients: list[tf.Tensor], rate: tf.Tensor, step: tf.Tensor, rates: Rates) -> None:
        self.optimizer.learning_rate.assign(rate)
        self.optimizer.apply(gradients, self.variables)


def keras_optimizer(optimizer: Optimizer) -> Any:
    config = {name: value for name, value in optimizer.config.items() if value or name not in CLIPPING}
    numbers = {name: float(value) for name, value in config.items() if not isinstance(value, bool)}
    return getattr(keras.optimizers, optimizer.class_name)(**config | numbers)
