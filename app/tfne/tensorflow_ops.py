"""TensorFlow functions on Keras's symbolic tensors. TFNE's Keras 2 allowed them, and Keras 3 does not."""

import json
from functools import cache
from operator import attrgetter
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.util.tf_export import get_canonical_name_for_symbol

SAME_IN_KERAS = {
    *("relu", "relu6", "leaky_relu", "elu", "selu", "silu", "sigmoid", "tanh", "softplus", "softsign"),
    *("softmax", "log_softmax", "abs", "square", "sqrt", "exp", "log", "sin", "cos", "negative"),
}
"""Given only a tensor, these become Keras's own operations, so that the model loads without Neatwork."""


@keras.saving.register_keras_serializable("neatwork")
class TensorFlowOp(keras.layers.Layer):
    """`function` is a name under `tf`. `arguments` is JSON, with {"input": n} for the layer's nth input."""

    def __init__(self, function: str, arguments: str, **options: Any) -> None:
        super().__init__(**options)
        self.function, self.arguments = function, arguments

    def call(self, inputs: list[tf.Tensor]) -> Any:
        args, kwargs = json.loads(
            self.arguments, object_hook=lambda each: inputs[each["input"]] if "input" in each else each
        )
        return attrgetter(self.function)(tf)(*args, **dict(kwargs))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "function": self.function, "arguments": self.arguments}


class _Dispatcher(tf.__internal__.dispatch.GlobalOpDispatcher):
    """TensorFlow asks it only after a function has refused its arguments."""

    def handle(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = get_canonical_name_for_symbol(op)
        if not name or not any(map(keras.backend.is_keras_tensor, tf.nest.flatten([args, kwargs]))):
            return self.NOT_SUPPORTED
        given = [*args, *(value for key, value in kwargs.items() if key != "name")]
        if len(given) == 1:
            if name == "identity":
                return keras.layers.Identity()(*given)
            if (short := name.rpartition(".")[2]) in SAME_IN_KERAS:
                return getattr(keras.ops, short)(*given)
        return _as_layer(name, args, kwargs)


def _as_layer(name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    inputs = []

    def encode(value: Any) -> Any:
        if keras.backend.is_keras_tensor(value):
            inputs.append(value)
            return {"input": len(inputs) - 1}
        return value.name if isinstance(value, tf.DType) else np.asarray(value).tolist()

    arguments = json.dumps([args, list(kwargs.items())], default=encode)
    return TensorFlowOp(name, arguments, dtype="float32")(inputs)


@cache
def allow_on_keras_tensors() -> None:
    _Dispatcher().register()
