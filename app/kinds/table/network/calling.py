"""Calling a table's delivered model."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from app.datasets.profile import Array
from app.kinds.pipeline import ROWS_AT_ONCE, in_pieces
from app.kinds.table.network import encoders
from app.kinds.table.network.table_numbers import in_two_parts

ROWS_OF_TEXT_AT_ONCE = 128
"""Each has a number for every known term."""


def as_input(values: Array, described: dict[str, Any]) -> Array:
    if described["dtype"] == "string":
        return values.astype(object)
    return in_two_parts(values) if described["shape"] else values.astype("float64")


def runner(model: keras.Model) -> Callable[[Any], Array]:
    """The columns go in as one array for each type: hundreds of arguments cost more than the network."""
    groups: dict[tuple[str, tuple[int, ...], str], list[str]] = {}
    for x in model.inputs:
        apart = x.name * (None in x.shape[1:])  # Tokens, of each column's own length.
        groups.setdefault((x.dtype, x.shape[1:], apart), []).append(x.name)

    def run(*stacks: tf.Tensor) -> tf.Tensor:
        columns = chain(*map(tf.unstack, stacks))
        return model(dict(zip(chain(*groups.values()), columns, strict=True)), training=False)

    specs = [tf.TensorSpec([len(names), None, *shape], dtype) for (dtype, shape, _), names in groups.items()]
    with encoders.reading_each_text_once(model):
        function = tf.function(run, autograph=False).get_concrete_function(*specs)

    def by_name(inputs: dict[str, Array]) -> Array:
        return np.asarray(
            function(*(np.array([inputs[name] for name in names]) for names in groups.values()))
        )

    texts = any(apart for *_, apart in groups) or any(
        isinstance(e, layers.TextVectorization) for e in model.layers
    )
    return partial(in_pieces, by_name, most=ROWS_OF_TEXT_AT_ONCE if texts else ROWS_AT_ONCE)
