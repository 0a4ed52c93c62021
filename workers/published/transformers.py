"""DINOv2 and BERT, from weights in the layout of the transformers library."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from keras import layers, ops

from app.datasets.profile import Array
from app.kinds.table.tokens import PADDING
from app.modules.layers import Tensor, with_weights
from workers.published.weights import Weights

Config = Mapping[str, Any]
INNER_VECTORS = 4
CUBIC = -0.75
"""PyTorch's constant for bicubic interpolation."""


def dinov2(config: Config, weights: Weights) -> list[partial[Tensor]]:
    depth = config["num_hidden_layers"]
    blocks = [partial(_dinov2_block, config, weights, f"encoder.layer.{at}") for at in range(depth)]
    return [partial(_patches, config, weights), *blocks, partial(_dinov2_head, config, weights)]


def _dinov2_block(config: Config, weights: Weights, name: str, x: Tensor) -> Tensor:
    scaled = _scaled(weights, f"{name}.attention.output.dense", f"{name}.layer_scale1.lambda1")
    scaled |= _scaled(weights, f"{name}.mlp.fc2", f"{name}.layer_scale2.lambda1")
    y = _normalised(config, weights, f"{name}.norm1", x)
    x = layers.Add()([x, _attention(config, weights | scaled, f"{name}.attention", "attention", y)])
    y = _dense(weights, f"{name}.mlp.fc1", _normalised(config, weights, f"{name}.norm2", x), "gelu")
    return layers.Add()([x, _dense(scaled, f"{name}.mlp.fc2", y)])


def _dinov2_head(config: Config, weights: Weights, x: Tensor) -> Tensor:
    """The class token, and the mean over the patches."""
    x = _normalised(config, weights, "layernorm", x)
    return layers.Concatenate()([x[:, 0], ops.mean(x[:, 1:], axis=1)])


def _patches(config: Config, weights: Weights, pixels: Tensor) -> Tensor:
    """Behind the class token, and each with its position's embedding."""
    name, patch, width = "embeddings.patch_embeddings.projection", config["patch_size"], config["hidden_size"]
    own = [weights[f"{name}.weight"].transpose(2, 3, 1, 0), weights[f"{name}.bias"]]
    x = with_weights(layers.Conv2D(width, patch, patch, kernel_initializer="zeros"), pixels, own)
    known, side = weights["embeddings.position_embeddings"][0], config["image_size"] // patch
    rows, columns = (_bicubic(side, count) for count in x.shape[1:3])
    grid = np.einsum("ai,bj,ijc->abc", rows, columns, known[1:].reshape(side, side, width), optimize=True)
    table = np.vstack([known[0] + weights["embeddings.cls_token"][0], grid.reshape(-1, width)])
    x = layers.ZeroPadding1D((1, 0))(layers.Reshape((len(table) - 1, width))(x))
    return layers.Add()([x, _looked_up(table, _positions(x[..., 0]))])


def _bicubic(old: int, new: int) -> Array:
    """The matrix that resizes along one axis."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres) + np.arange(-1, 3)
    d = abs(taps - centres)
    shares = np.where(d <= 1, ((CUBIC + 2) * d - CUBIC - 3) * d**2 + 1, CUBIC * (((d - 5) * d + 8) * d - 4))
    matrix: Array = (shares[..., None] * (taps.clip(0, old - 1)[..., None] == np.arange(old))).sum(1)
    return matrix


def _scaled(weights: Weights, name: str, scales: str) -> Weights:
    """A dense layer's weights, with the scales that follow it folded in."""
    return {key: (weights[key].T * weights[scales]).T for key in (f"{name}.weight", f"{name}.bias")}


def bert(config: Config, weights: Weights, tokens: Tensor) -> Tensor:
    """The publisher's vector, and then `INNER_VECTORS` that keep more of the wording. Each has a length of 1.

    The tokens may be few, so that short texts cost little.
    """
    present = ops.not_equal(tokens, PADDING)
    words, places, sentences = (
        weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
    )
    parts = [_looked_up(words, ops.maximum(tokens, 0)), _looked_up(places + sentences[0], _positions(tokens))]
    x, mask = _normalised(config, weights, "embeddings.LayerNorm", layers.Add()(parts)), present[:, None]
    states, depth = [x], config["num_hidden_layers"]
    for at in range(depth):
        name = f"encoder.layer.{at}"
        y = _attention(config, weights, f"{name}.attention", "self", x, mask)
        x = _normalised(config, weights, f"{name}.attention.output.LayerNorm", layers.Add()([x, y]))
        y = _dense(weights, f"{name}.output.dense", _dense(weights, f"{name}.intermediate.dense", x, "gelu"))
        x = _normalised(config, weights, f"{name}.output.LayerNorm", layers.Add()([x, y]))
        states.append(x)
    counted = ops.cast(present, "float32")[..., None]
    sums = [ops.sum(states[at] * counted, axis=1) for at in (depth, depth // 3, 2 * depth // 3)]
    peaks = [ops.max(states[at] - 1e4 * (1 - counted), axis=1) for at in (depth, depth // 2)]
    return layers.Concatenate()([layers.UnitNormalization()(each) for each in (*sums, *peaks)])


def _positions(like: Tensor) -> Tensor:
    return ops.cumsum(ops.ones_like(like, "int32"), axis=1) - 1


def _looked_up(table: Array, ids: Tensor) -> Tensor:
    return with_weights(layers.Embedding(*table.shape, embeddings_initializer="zeros"), ids, [table])


def _attention(
    config: Config, weights: Weights, name: str, inner: str, x: Tensor, mask: Tensor = None
) -> Tensor:
    heads, width = config["num_attention_heads"], config["hidden_size"]
    layer = layers.MultiHeadAttention(heads, width // heads, kernel_initializer="zeros")
    y = layer(x, x, attention_mask=mask)
    parts = [*(f"{name}.{inner}.{part}" for part in ("query", "key", "value")), f"{name}.output.dense"]
    values = [weights[f"{part}.{kind}"].T for part in parts for kind in ("weight", "bias")]
    layer.set_weights([each.reshape(own.shape) for each, own in zip(values, layer.weights, strict=True)])
    return y


def _dense(weights: Weights, name: str, x: Tensor, activation: str | None = None) -> Tensor:
    kernel, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return with_weights(layers.Dense(len(bias), activation, kernel_initializer="zeros"), x, [kernel.T, bias])


def _normalised(config: Config, weights: Weights, name: str, x: Tensor) -> Tensor:
    own = [weights[f"{name}.{kind}"] for kind in ("weight", "bias")]
    return with_weights(layers.LayerNormalization(epsilon=config["layer_norm_eps"]), x, own)
