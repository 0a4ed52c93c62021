"""Faster forms of some layers for training. They use the layers' own variables and give the same results."""

from functools import partial
from typing import Any

import keras
import tensorflow as tf
from keras import layers

from app.keras_internals import is_shared


def install(model: keras.Model) -> None:
    for layer in model.layers:
        if _fusable(layer):
            layer.call = partial(_fused_batch_normalization, layer, layer.call)
        elif is_scaling(layer):
            layer.call = partial(_scaled, layer)
        elif getattr(layer, "activation", None) is keras.activations.silu:
            layer.activation = _silu


def is_scaling(layer: Any) -> bool:
    """Whether it only gives each feature a learnt factor."""
    if type(layer) is not layers.EinsumDense or layer.equation != "ab,b->ab":
        return False
    return layer.bias is None and layer.activation is keras.activations.linear


def _scaled(layer: Any, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
    """`tf.einsum` would transpose, and multiply a batch of tiny matrices."""
    return inputs * layer.kernel


def _silu(x: tf.Tensor) -> tf.Tensor:
    """`tf.nn.silu` saves memory by computing the sigmoid a second time for the gradient."""
    return x * tf.sigmoid(x)


def _fusable(layer: Any) -> bool:
    if type(layer) is not layers.BatchNormalization or is_shared(layer):
        return False
    plain = layer.axis == -1 and layer.center and layer.scale and layer.trainable and not layer.renorm
    return bool(plain and layer.compute_dtype == "float32" and 3 <= len(layer.output.shape) <= 4)


def _fused_batch_normalization(
    layer: Any, own_call: Any, inputs: tf.Tensor, training: bool | None = None, mask: Any = None
) -> tf.Tensor:
    """Keras builds it from a dozen elementwise operations, each a pass over the feature map."""
    if not training or mask is not None:
        return own_call(inputs, training=training, mask=mask)
    x = inputs if len(inputs.shape) == 4 else tf.expand_dims(inputs, 1)
    outputs, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(
        x, layer.gamma.value, layer.beta.value, epsilon=layer.epsilon
    )
    count = tf.cast(tf.size(x) // x.shape[-1], tf.float32)
    for moving, current in ((layer.moving_mean, mean), (layer.moving_variance, unbiased * (1 - 1 / count))):
        moving.assign(moving * layer.momentum + current * (1 - layer.momentum))
    return outputs if len(inputs.shape) == 4 else tf.squeeze(outputs, 1)
