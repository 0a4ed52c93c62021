"""The Keras layers that a request may name, with the arguments that it may give them.

Keras's own deserializer builds nearly any symbol, and some layers read files, so it is never used.
"""

from collections.abc import Iterable
from typing import Any

from app.modules.values import (
    ACTIVATION,
    FLAG,
    INITIALIZER,
    PADDING,
    RATE,
    WIDTH,
    WINDOW,
    Schema,
    number,
    one_of,
    positive,
)

Layer = Any
Tensor = Any
LayerSpec = dict[str, Any]


def window(rank: int) -> Schema:
    """One size for every axis, or a list with a size for each."""
    return WINDOW | {"type": ["integer", "array"], "items": WINDOW, "minItems": rank, "maxItems": rank}


def _arguments(*required: str, **arguments: Schema) -> Schema:
    return {"type": "object", "properties": arguments, "required": [*required], "additionalProperties": False}


_AFFINE = {"activation": ACTIVATION, "use_bias": FLAG, "bias_initializer": INITIALIZER}


def _convolution(rank: int, **more: Schema) -> Schema:
    sides = window(rank)
    shape = {"kernel_size": sides, "strides": sides, "dilation_rate": sides, "padding": PADDING}
    return _arguments("filters", "kernel_size", filters=WIDTH, **shape, **_AFFINE, **more)


def _pooling(rank: int) -> Schema:
    return _arguments("pool_size", pool_size=window(rank), strides=window(rank), padding=PADDING)


_RECURRENT = _arguments(
    "units", units=WIDTH, activation=ACTIVATION, return_sequences=FLAG, go_backwards=FLAG, dropout=RATE
)

MERGE_LAYERS: dict[str, Schema] = {
    "Concatenate": _arguments(axis=one_of(-1, -2, -3, 1, 2, 3)),
    **{name: _arguments() for name in ("Add", "Average", "Multiply", "Maximum", "Minimum")},
}

LAYERS: dict[str, Schema] = {
    "Dense": _arguments("units", units=WIDTH, kernel_initializer=INITIALIZER, **_AFFINE),
    "Activation": _arguments("activation", activation=ACTIVATION),
    "ReLU": _arguments(negative_slope=number(0, 1)),
    "LeakyReLU": _arguments(negative_slope=number(0, 1)),
    "PReLU": _arguments(),
    "Softmax": _arguments(),
    "Flatten": _arguments(),
    "BatchNormalization": _arguments(momentum=RATE, epsilon=positive(1), center=FLAG, scale=FLAG),
    "LayerNormalization": _arguments(epsilon=positive(1), center=FLAG, scale=FLAG),
    "GaussianNoise": _arguments("stddev", stddev=number(0, 1)),
    **{
        name: _arguments("rate", rate=RATE)
        for name in ("Dropout", "AlphaDropout", "GaussianDropout", "SpatialDropout1D", "SpatialDropout2D")
    },
    **{f"Conv{rank}D": _convolution(rank, kernel_initializer=INITIALIZER) for rank in (1, 2)},
    **{f"SeparableConv{rank}D": _convolution(rank) for rank in (1, 2)},
    **{f"{how}Pooling{rank}D": _pooling(rank) for how in ("Max", "Average") for rank in (1, 2)},
    **{f"Global{how}Pooling{rank}D": _arguments() for how in ("Max", "Average") for rank in (1, 2)},
    "LSTM": _RECURRENT,
    "GRU": _RECURRENT,
}


def spec_schema(layers: dict[str, Schema]) -> Schema:
    """The schema of `{"class_name": ..., "config": {...}}` for an allow-list."""
    return _arguments("class_name", class_name=one_of(*layers), config={"type": "object"}) | {
        "allOf": [
            {
                "if": {"properties": {"class_name": {"const": name}}, "required": ["class_name"]},
                "then": {"properties": {"config": config}, "required": ["config"] * bool(config["required"])},
            }
            for name, config in layers.items()
        ]
    }


MERGE = spec_schema(MERGE_LAYERS)
LAYER = spec_schema(LAYERS)
CONCATENATE: LayerSpec = {"class_name": "Concatenate", "config": {"axis": -1}}
ADD: LayerSpec = {"class_name": "Add", "config": {}}


def make_layer(spec: LayerSpec) -> Layer:
    import keras

    name, config = spec["class_name"], spec.get("config", {})
    arguments = (LAYERS | MERGE_LAYERS)[name]["properties"]
    if unexpected := config.keys() - arguments.keys():
        raise ValueError(f"{name} does not take {sorted(unexpected)}; it takes {list(arguments)}")
    return getattr(keras.layers, name)(**config)


def through(x: Tensor, layers: Iterable[Layer]) -> Tensor:
    for layer in layers:
        x = layer(x)
    return x
