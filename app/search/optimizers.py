"""The optimizers that evolve with blueprints. Their genes are Keras's constructor arguments."""

from app.modules.declaration import Gene, Genes
from app.modules.values import FLAG, RATE, number, positive


def _learning_rate(low: float, high: float) -> Gene:
    return Gene(positive(100), {"min": low, "max": high, "log": True, "stddev": 0.3})


_COMMON = {
    "weight_decay": Gene(number(0, 10), 0),
    "clipnorm": Gene(number(0, 1e6), 0),
    "clipvalue": Gene(number(0, 1e6), 0),
    "global_clipnorm": Gene(number(0, 1e6), 0),
}
CLIPPING = ("clipnorm", "clipvalue", "global_clipnorm")
_EPSILON = Gene(positive(1), 1e-7)
_ADAM = {
    "learning_rate": _learning_rate(0.0005, 0.02),
    "beta_1": Gene(RATE, 0.9),
    "beta_2": Gene(RATE, 0.999),
    "epsilon": _EPSILON,
    "amsgrad": Gene(FLAG, False),
    **_COMMON,
}
_ADAM_VARIANT = {name: gene for name, gene in _ADAM.items() if name != "amsgrad"}

OPTIMIZERS: dict[str, Genes] = {
    "SGD": {
        "learning_rate": _learning_rate(0.005, 0.2),
        "momentum": Gene(number(0, 1), 0.9),
        "nesterov": Gene(FLAG, False),
        **_COMMON,
    },
    "Adam": _ADAM,
    "AdamW": _ADAM | {"weight_decay": Gene(number(0, 10), {"min": 0.001, "max": 0.5, "log": True})},
    "RMSprop": {
        "learning_rate": _learning_rate(0.0003, 0.01),
        "rho": Gene(RATE, 0.9),
        "momentum": Gene(RATE, 0),
        "epsilon": _EPSILON,
        "centered": Gene(FLAG, False),
        **_COMMON,
    },
    "Adagrad": {
        "learning_rate": _learning_rate(0.005, 0.2),
        "initial_accumulator_value": Gene(number(0, 100), 0.1),
        "epsilon": _EPSILON,
        **_COMMON,
    },
    "Adadelta": {
        "learning_rate": _learning_rate(0.1, 2),
        "rho": Gene(RATE, 0.95),
        "epsilon": _EPSILON,
        **_COMMON,
    },
    "Adamax": _ADAM_VARIANT,
    "Nadam": _ADAM_VARIANT,
}
