"""Convolutional backbones from timm's weights. Batch normalisation is folded into the convolutions."""

from functools import partial

import numpy as np
from keras import layers

from app.datasets.profile import Array
from app.modules.layers import Tensor, with_weights
from workers.published.weights import Weights

EPSILON = 1e-5


def efficientnet(weights: Weights) -> list[partial[Tensor]]:
    stages = [(stride, "silu") for stride in (1, 2, 2, 2, 1, 2, 1)]
    stem = partial(_convolved, weights, "conv_stem", "bn1", "silu", stride=2)
    return [stem, *_stages(weights, stages, "sigmoid"), partial(_efficientnet_head, weights)]


def _efficientnet_head(weights: Weights, x: Tensor) -> Tensor:
    return layers.GlobalAveragePooling2D()(_convolved(weights, "conv_head", "bn2", "silu", x))


def mobilenet(weights: Weights) -> list[partial[Tensor]]:
    stages = [(2, "relu"), (2, "relu"), (2, "hard_silu"), (1, "hard_silu"), (2, "hard_silu")]
    stem = partial(_convolved, weights, "conv_stem", "bn1", "hard_silu", stride=2)
    return [stem, *_stages(weights, stages, "hard_sigmoid"), partial(_mobilenet_head, weights)]


def _mobilenet_head(weights: Weights, x: Tensor) -> Tensor:
    x = _convolved(weights, "blocks.5.0.conv", "blocks.5.0.bn1", "hard_silu", x)
    x = layers.GlobalAveragePooling2D(keepdims=True)(x)
    return layers.Flatten()(_convolved(weights, "conv_head", None, "hard_silu", x))


def _stages(weights: Weights, stages: list[tuple[int, str]], gate: str) -> list[partial[Tensor]]:
    """Each stage has a stride, which its first block takes, and an activation."""
    return [
        partial(_inverted_residual, weights, f"blocks.{stage}.{at}", 1 if at else stride, activation, gate)
        for stage, (stride, activation) in enumerate(stages)
        for at in range(len(weights))
        if f"blocks.{stage}.{at}.conv_dw.weight" in weights
    ]


def _inverted_residual(
    weights: Weights, name: str, stride: int, activation: str, gate: str, x: Tensor
) -> Tensor:
    expands = f"{name}.conv_pwl.weight" in weights
    y = _convolved(weights, f"{name}.conv_pw", f"{name}.bn1", activation, x) if expands else x
    y = _convolved(weights, f"{name}.conv_dw", f"{name}.bn{1 + expands}", activation, y, stride=stride)
    if f"{name}.se.conv_reduce.weight" in weights:
        squeezed = layers.GlobalAveragePooling2D(keepdims=True)(y)
        inner = "relu" if gate == "hard_sigmoid" else activation
        squeezed = _convolved(weights, f"{name}.se.conv_reduce", None, inner, squeezed)
        y = layers.Multiply()([y, _convolved(weights, f"{name}.se.conv_expand", None, gate, squeezed)])
    y = _convolved(weights, f"{name}.conv_pw{'l' * expands}", f"{name}.bn{2 + expands}", None, y)
    return layers.Add()([x, y]) if stride == 1 and x.shape == y.shape else y


def _convolved(
    weights: Weights, name: str, norm: str | None, activation: str | None, x: Tensor, *, stride: int = 1
) -> Tensor:
    kernel, bias = _folded(weights, name, norm)
    filters, size = kernel.shape[0], kernel.shape[-1]
    # With a stride, TensorFlow's "same" pads one side only, and PyTorch both.
    if stride > 1 and size > 1:
        x = layers.ZeroPadding2D(size // 2)(x)
    options = {"activation": activation, "strides": stride, "padding": "valid" if stride > 1 else "same"}
    if name.endswith("_dw"):
        return with_weights(layers.DepthwiseConv2D(size, **options), x, [kernel.transpose(2, 3, 0, 1), bias])
    return with_weights(layers.Conv2D(filters, size, **options), x, [kernel.transpose(2, 3, 1, 0), bias])


def _folded(weights: Weights, name: str, norm: str | None) -> tuple[Array, Array]:
    kernel = weights[f"{name}.weight"]
    if norm is None:
        return kernel, weights[f"{name}.bias"]
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + EPSILON)
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    return kernel * scale[:, None, None, None], bias
