"""Message passing on an edge list. A tensor has one row for each node, and `edges` one for each edge.

Only Keras's own layers and operations are used, so that a saved model loads without Neatwork.
"""

from collections.abc import Callable
from typing import Any

from app.modules.layers import Tensor

LARGEST = 3e38
RESTART = 0.1
AGGREGATIONS = ("sum", "avg", "max", "min", "count")
TRANSFORMATIONS: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "identity": lambda ops, x: x,
    "sigmoid": lambda ops, x: ops.sigmoid(x),
    "tanh": lambda ops, x: ops.tanh(x),
    "signum": lambda ops, x: ops.relu(ops.sign(x)),
    "relu": lambda ops, x: ops.relu(x),
    "leaky_relu": lambda ops, x: ops.leaky_relu(x, 0.01),
    "lukasiewicz": lambda ops, x: ops.sigmoid(6 * x + 0.5),
    "exp": lambda ops, x: ops.exp(x),
    "sqrt": lambda ops, x: ops.sqrt(x),
    "inverse": lambda ops, x: ops.reciprocal(x),
    "reverse": lambda ops, x: 1 - x,
    "log": lambda ops, x: ops.log(x),
    "softmax": lambda ops, x: ops.softmax(x),
    "sparsemax": lambda ops, x: ops.sparsemax(x),
    "norm": lambda ops, x: ops.rms_normalization(x - ops.mean(x, -1, keepdims=True), epsilon=1e-10),
}
"""NeuraLogic's names and functions, even where a name suggests another. Each takes `keras.ops` first."""
TRANSFORMATIONS["leakyrelu"] = TRANSFORMATIONS["leaky_relu"]


def res_gated_graph_conv(
    x: Tensor,
    edges: Tensor,
    out_channels: int,
    gating_activation: str = "sigmoid",
    activation: str = "identity",
    aggregation: str = "sum",
) -> Tensor:
    """x'_i = act(W1 x_i + agg over edges j→i of gate(W3 x_i + W4 x_j) ⊙ W2 x_j).

    The four matrices are one dense layer's kernel: W1 to W4, transposed, side by side.
    """
    from keras import initializers, layers, ops

    # Small weights, as a sum over many neighbours would otherwise start far from the identity's scale.
    initializer = initializers.VarianceScaling(1 / 3, distribution="uniform")
    projected = layers.Dense(4 * out_channels, use_bias=False, kernel_initializer=initializer)(x)
    own, value, receiving, sending = ops.split(projected, 4, axis=1)
    sources, targets = edges[:, 0], edges[:, 1]
    gate = ops.take(receiving, targets, axis=0) + ops.take(sending, sources, axis=0)
    messages = TRANSFORMATIONS[gating_activation.lower()](ops, gate) * ops.take(value, sources, axis=0)
    received = aggregated(messages, edges[:, 1:], own, aggregation.lower())
    return TRANSFORMATIONS[activation.lower()](ops, own + received)


def propagated(x: Tensor, edges: Tensor, steps: int) -> Tensor:
    """Personalised PageRank (Gasteiger et al., 2019): it reaches `steps` edges further, with no weights."""
    from keras import ops

    sources, targets = edges[:, 0], edges[:, 1:]
    share = ops.cast((1 - RESTART) / (_counts(targets, x) + 1), x.dtype)
    restart = RESTART * x
    for _ in range(steps):
        x = ops.scatter_update(x, targets, ops.take(x, sources, axis=0), reduction="add") * share + restart
    return x


def readout(x: Tensor, graph: Tensor, how: str) -> Tensor:
    """One row for each graph, in the order of their numbers. `graph` holds each node's, counted from 0."""
    from keras import ops

    groups = ops.expand_dims(graph, 1)
    (occupied,) = ops.nonzero(_counts(groups, x)[:, 0])
    return ops.take(aggregated(x, groups, x, "avg" if how == "mean" else how), occupied, axis=0)


def aggregated(values: Tensor, groups: Tensor, like: Tensor, how: str) -> Tensor:
    """Each row of `values` goes to the row of the result that `groups` names. An empty group gives zeros."""
    from keras import ops

    # In half precision, a sum stops growing after a few hundred terms.
    if like.dtype != "float32":
        single = aggregated(ops.cast(values, "float32"), groups, ops.cast(like, "float32"), how)
        return ops.cast(single, like.dtype)
    if how == "count":
        return _counts(groups, like)
    if how in ("max", "min"):
        start = ops.full_like(like, -LARGEST if how == "max" else LARGEST)
        extreme = ops.scatter_update(start, groups, values, reduction=how)
        return ops.where(_counts(groups, like) > 0, extreme, 0.0)
    total = ops.scatter_update(ops.zeros_like(like), groups, values, reduction="add")
    return total if how == "sum" else total * ops.reciprocal(ops.maximum(_counts(groups, like), 1.0))


def _counts(groups: Tensor, like: Tensor) -> Tensor:
    from keras import ops

    zeros, ones = ops.zeros_like(like[:, :1], "float32"), ops.ones_like(groups, "float32")
    return ops.scatter_update(zeros, groups, ones, reduction="add")
