"""The Keras layers that a request may name, with the arguments that it may give them.

Keras's own deserializer builds nearly any symbol, and some layers read files, so it is never used.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from app.modules.arguments import (
    INITIALIZER,
    REGULARIZER,
    SEED,
    arguments,
    built,
    of_weights,
    or_null,
    spec_schema,
)
from app.modules.values import (
    ACTIVATION,
    FLAG,
    PADDING,
    RATE,
    WIDTH,
    WINDOW,
    Schema,
    number,
    one_of,
    positive,
    whole,
)

Layer = Any
Tensor = Any
LayerSpec = dict[str, Any]


def window(rank: int) -> Schema:
    """One size for every axis, or a list with a size for each."""
    return WINDOW | {"type": ["integer", "array"], "items": WINDOW, "minItems": rank, "maxItems": rank}


def _only(*values: Any) -> Schema:
    """For what Keras writes into a config when nobody asked for anything. The layer is not given it."""
    return one_of(*values) | _IGNORED


def _layer(*required: str, **own: Schema) -> Schema:
    """The job names its layers and sets their dtype."""
    return arguments(*required, **own, name=_IGNORED, dtype=_IGNORED, trainable=_only(True))


_IGNORED: Schema = {"readOnly": True}
_ACTIVATION = one_of(*ACTIVATION["enum"], None)
_AXIS = whole(-3, 3) | {"not": {"const": 0}}
_AXES = _AXIS | {"type": ["integer", "array"], "items": _AXIS, "minItems": 1, "maxItems": 3}
_CHANNELS_LAST = {"data_format": _only("channels_last", None)}
_AFFINE = {
    "activation": _ACTIVATION,
    "use_bias": FLAG,
    "activity_regularizer": REGULARIZER,
    **of_weights("bias"),
}
_NORMALIZATION = {"epsilon": positive(1), "center": FLAG, "scale": FLAG, **of_weights("beta", "gamma")}
_NOISE_SHAPE = or_null({"type": "array", "items": or_null(WIDTH), "minItems": 1, "maxItems": 4})


def _convolution(rank: int, padding: Schema, **more: Schema) -> Schema:
    sides = window(rank)
    shape = {"kernel_size": sides, "strides": sides, "dilation_rate": sides, "padding": padding}
    return _layer("filters", "kernel_size", filters=WIDTH, **shape, **_AFFINE, **_CHANNELS_LAST, **more)


def _pooling(rank: int, *required: str) -> Schema:
    sides = window(rank)
    return _layer(*required, pool_size=sides, strides=or_null(sides), padding=PADDING, **_CHANNELS_LAST)


def _recurrent(**more: Schema) -> Schema:
    return _layer(
        "units",
        units=WIDTH,
        recurrent_activation=ACTIVATION,
        seed=SEED,
        use_cudnn=_only("auto"),
        **dict.fromkeys(("return_sequences", "go_backwards", "unroll", "zero_output_for_mask"), FLAG),
        **dict.fromkeys(("dropout", "recurrent_dropout"), RATE),
        **dict.fromkeys(("return_state", "stateful"), _only(False)),
        **_AFFINE,
        **of_weights("kernel", "recurrent"),
        **more,
    )


MERGE_LAYERS: dict[str, Schema] = {
    "Concatenate": arguments(axis=one_of(-1, -2, -3, 1, 2, 3)),
    **{name: arguments() for name in ("Add", "Average", "Multiply", "Maximum", "Minimum")},
}

LAYERS: dict[str, Schema] = {
    "Dense": _layer("units", units=WIDTH, **_AFFINE, **of_weights("kernel"), quantization_config=_only(None)),
    "Activation": _layer("activation", activation=_ACTIVATION),
    "ReLU": _layer(negative_slope=number(0, 1), max_value=or_null(positive(1e6)), threshold=number(0, 1e6)),
    "LeakyReLU": _layer(negative_slope=number(0, 1)),
    "PReLU": _layer(shared_axes=or_null(_AXES), **of_weights("alpha")),
    # Counted from the end, another axis may be the batch's, along which rows would mix.
    "Softmax": _layer(axis=one_of(-1, 1, 2, 3)),
    "Flatten": _layer(**_CHANNELS_LAST),
    "BatchNormalization": _layer(
        axis=_AXES | {"maxItems": 1},
        momentum=RATE,
        moving_mean_initializer=INITIALIZER,
        moving_variance_initializer=INITIALIZER,
        **_NORMALIZATION,
        synchronized=_only(False),
        renorm=_only(False),
        renorm_clipping=_only(None, {}),
        renorm_momentum=_only(0.99),
    ),
    "LayerNormalization": _layer(axis=_AXES, **_NORMALIZATION, rms_scaling=_only(False)),
    "GaussianNoise": _layer("stddev", stddev=number(0, 1), seed=SEED),
    "Dropout": _layer("rate", rate=RATE, seed=SEED, noise_shape=_NOISE_SHAPE),
    "AlphaDropout": _layer("rate", rate=RATE, seed=SEED, noise_shape=_NOISE_SHAPE),
    "GaussianDropout": _layer("rate", rate=RATE, seed=SEED),
    "SpatialDropout1D": _layer("rate", rate=RATE, seed=SEED),
    "SpatialDropout2D": _layer("rate", rate=RATE, seed=SEED, **_CHANNELS_LAST),
    **{
        f"Conv{rank}D": _convolution(rank, padding, groups=_only(1), **of_weights("kernel"))
        for rank, padding in ((1, one_of("valid", "same", "causal")), (2, PADDING))
    },
    **{
        f"SeparableConv{rank}D": _convolution(
            rank, PADDING, depth_multiplier=whole(1, 64), **of_weights("depthwise", "pointwise")
        )
        for rank in (1, 2)
    },
    **{f"MaxPooling{rank}D": _pooling(rank) for rank in (1, 2)},
    **{f"AveragePooling{rank}D": _pooling(rank, "pool_size") for rank in (1, 2)},
    **{
        f"Global{how}Pooling{rank}D": _layer(keepdims=FLAG, **_CHANNELS_LAST)
        for how in ("Max", "Average")
        for rank in (1, 2)
    },
    "LSTM": _recurrent(unit_forget_bias=FLAG),
    "GRU": _recurrent(reset_after=FLAG),
}

MERGE = spec_schema(MERGE_LAYERS)
LAYER = spec_schema(LAYERS)
CONCATENATE: LayerSpec = {"class_name": "Concatenate", "config": {"axis": -1}}
ADD: LayerSpec = {"class_name": "Add", "config": {}}


def make_layer(spec: LayerSpec) -> Layer:
    import keras

    name, config = spec["class_name"], spec.get("config", {})
    allowed = (LAYERS | MERGE_LAYERS)[name]["properties"]
    if unexpected := config.keys() - allowed.keys():
        raise ValueError(f"{name} does not take {sorted(unexpected)}; it takes {list(allowed)}")
    given = {key: built(key, value) for key, value in config.items() if not allowed[key].get("readOnly")}
    if name == "BatchNormalization" and isinstance(given.get("axis"), list):  # As Keras 2 writes it.
        (given["axis"],) = given["axis"]
    return getattr(keras.layers, name)(**given)


def through(x: Tensor, layers: Iterable[Layer]) -> Tensor:
    for layer in layers:
        x = layer(x)
    return x


def with_weights(layer: Layer, x: Tensor, weights: list[Any]) -> Tensor:
    """A `Constant` initializer would write them into the model's JSON."""
    y = layer(x)
    layer.set_weights(weights)
    return y


def pooled(x: Tensor, genes: Mapping[str, Any]) -> Tensor:
    """One vector for each row, as the gene `pooling` says."""
    from keras import layers

    if (rank := len(x.shape) - 2) == 0:
        return x
    if (how := genes.get("pooling", "flatten")) == "last":
        x, how = layers.Cropping1D((x.shape[1] - 1, 0))(x), "flatten"
    return (
        layers.Flatten() if how == "flatten" else getattr(layers, f"Global{how.title()}Pooling{rank}D")()
    )(x)
