"""The sentence encoders inside a delivered model."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from app.keras_internals import called_as


@contextmanager
def reading_each_text_once(model: keras.Model) -> Iterator[None]:
    """In the calls that are traced meanwhile. An explanation asks for many variants of a row."""
    with ExitStack() as stack:
        for encoder in within(model):
            stack.enter_context(called_as(encoder, partial(_on_distinct_rows, encoder.call)))
        yield


def within(model: keras.Model) -> Iterator[keras.Model]:
    """The innermost models that take tokens."""
    for layer in model.layers:
        if isinstance(layer, keras.Model) and layer.inputs[0].shape == (None, None):
            yield from list(within(layer)) or [layer]


def _on_distinct_rows(call: Callable[..., tf.Tensor], ids: tf.Tensor, **options: Any) -> tf.Tensor:
    distinct, places = tf.raw_ops.UniqueV2(x=ids, axis=[0])
    return tf.gather(call(tf.ensure_shape(distinct, [None, None]), **options), places)
