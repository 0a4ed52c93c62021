"""Finding a raw value among known ones, in standard layers that all three formats can hold."""

import keras
import numpy as np
from keras import layers, ops

from app.datasets.profile import Array
from app.kinds.table.network.input_names import unused
from app.modules.layers import Tensor

BELOW_ALL = -1e300


def of_texts(inputs: list[Tensor], spellings: list[dict[str, int]]) -> Tensor:
    """A column for each input, with the number that its spellings give, or 0."""
    found = [
        layers.StringLookup(vocabulary=list(own), oov_token=unused("[UNK]", set(own)))(x)
        for x, own in zip(inputs, spellings, strict=True)
    ]
    numbers = [np.array([0, *own.values()], "int32") for own in spellings]
    return ops.take(np.concatenate(numbers), ops.stack(found, axis=1) + _starts(numbers), axis=0)


def places_among(known: Array, values: Array) -> Array:
    """What `of_numbers` gives for one column."""
    places = np.searchsorted(known, values, side="right")
    return np.where(known[places - 1] == values, places, 0).astype("int32")


def of_numbers(values: Tensor, known: list[Array]) -> Tensor:
    """Each value's place among its column's sorted ones, from 1, or 0. By bisection, which ONNX lacks."""
    columns = [np.r_[BELOW_ALL, each] for each in known]
    keys, starts = frozen(np.concatenate(columns)[:, None]), _starts(columns).astype("int32")
    ends = starts + np.array([len(each) for each in known], "int32")
    place = ops.zeros_like(values, dtype="int32") + starts
    for power in reversed(range(max(map(len, known)).bit_length())):
        further = ops.minimum(place + 2**power, ends)
        place = ops.where(ops.less_equal(keys(further)[..., 0], values), further, place)
    return (place - starts) * ops.cast(ops.equal(keys(place)[..., 0], values), "int32")


def rows_of(tables: list[Array], places: Tensor) -> Tensor:
    """Each column's row of its own table, side by side."""
    return layers.Flatten()(frozen(np.concatenate(tables))(places + _starts(tables).astype("int32")))


def _starts(parts: list[Array]) -> Array:
    return np.cumsum([0, *map(len, parts[:-1])])


def frozen(table: Array) -> keras.Layer:
    layer = layers.Embedding(
        *table.shape, embeddings_initializer="zeros", dtype=table.dtype.name, trainable=False
    )
    layer.build()
    layer.set_weights([table])
    return layer
