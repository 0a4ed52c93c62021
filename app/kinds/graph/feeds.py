"""Graphs as a traced training step sees them: one whole graph, or a batch of small ones joined into one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.keras_internals import consumers, is_shared
from app.kinds.feed import Feed, Noise

DENSEST_SPARSE = 0.05
EDGES_AT_ONCE = 2**16


@dataclass(frozen=True)
class Graph:
    """Encoded features, and edges as (source, target) rows in the order of their targets."""

    x: tf.Tensor
    edges: tf.Tensor

    @cached_property
    def sparse_x(self) -> tf.SparseTensor | None:
        """For features such as word counts, the product with the first kernel is most of a step's work."""
        x = self.x.numpy()
        if not 0 < np.count_nonzero(x) <= DENSEST_SPARSE * x.size:
            return None
        return tf.SparseTensor(np.argwhere(x), x[x != 0], x.shape)


class GraphFeed(Feed):
    def __init__(self, graph: Graph, targets: Array, genes: Params) -> None:
        super().__init__(targets)
        self.graph = graph
        self.input_dropout, self.edge_dropout = genes.get("input_dropout", 0), genes.get("edge_dropout", 0)

    def _some_values(self, values: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        if not (noise and self.input_dropout):
            return values
        return values * noise.dropout_mask(tf.shape(values), tf.constant(self.input_dropout, tf.float32))

    def _some_edges(self, edges: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        if not (noise and self.edge_dropout):
            return edges
        return tf.gather(edges, tf.where(noise.uniform(tf.shape(edges)[:1]) >= self.edge_dropout)[:, 0])


class NodeFeed(GraphFeed):
    """A row is a node. Every step runs on the whole graph, and the rows pick the outputs that count."""

    def __init__(self, graph: Graph, targets: Array, genes: Params) -> None:
        super().__init__(graph, targets, genes)
        self.rows_at_once = len(targets)
        self.sparse_x = graph.sparse_x

    def forward(self, model: keras.Model, rows: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        x, sparse, readers = self.graph.x, self.sparse_x, consumers(model.inputs[0])
        if sparse is not None and all(map(_is_plain_dense, readers)):
            values = self._some_values(sparse.values, noise)
            matrix = tf.raw_ops.SparseTensorToCSRSparseMatrix(
                indices=sparse.indices, values=values, dense_shape=sparse.dense_shape
            )
            shortcuts = {layer: partial(_dense_on_sparse, layer, matrix) for layer in readers}
        else:
            x, shortcuts = self._some_values(x, noise), {}
        with _called_instead(shortcuts):
            outputs = model([x, self._some_edges(self.graph.edges, noise)], training=noise is not None)
        return tf.gather(outputs, rows)


class WholeGraphFeed(GraphFeed):
    """A row is a graph. Each graph's nodes are consecutive, and so are its edges."""

    def __init__(self, graph: Graph, targets: Array, genes: Params, node_graphs: Array) -> None:
        super().__init__(graph, targets, genes)
        bounds = np.searchsorted(node_graphs, np.arange(len(targets) + 1))
        self.node_bounds = tf.constant(bounds, tf.int32)
        self.edge_bounds = tf.constant(np.searchsorted(graph.edges.numpy()[:, 1], bounds), tf.int32)
        self.rows_at_once = max(1, EDGES_AT_ONCE * len(targets) // (len(graph.edges) + len(node_graphs)))

    def forward(self, model: keras.Model, rows: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        nodes, node_graphs, shifts = _spans(self.node_bounds, rows)
        positions, edge_graphs, _ = _spans(self.edge_bounds, rows)
        edges = tf.gather(self.graph.edges, positions) - tf.gather(shifts, edge_graphs)[:, None]
        x = self._some_values(tf.gather(self.graph.x, nodes), noise)
        return model([x, self._some_edges(edges, noise), node_graphs], training=noise is not None)


def _spans(bounds: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The rows' spans end to end: the positions, each one's row of the batch, and each span's shift."""
    starts = tf.gather(bounds, rows)
    splits, positions = tf.raw_ops.RaggedRange(
        starts=starts, limits=tf.gather(bounds, rows + 1), deltas=1, Tsplits=tf.int32
    )
    owners = tf.searchsorted(splits[1:], tf.range(splits[-1]), side="right")
    return positions, owners, starts - splits[:-1]


@contextmanager
def _called_instead(calls: dict[Any, Any]) -> Iterator[None]:
    """The layers may go on into a delivered model, which must read its own inputs."""
    own = {layer: layer.call for layer in calls}
    for layer, call in calls.items():
        layer.call = call
    try:
        yield
    finally:
        for layer, call in own.items():
            layer.call = call


def _is_plain_dense(layer: Any) -> bool:
    return type(layer) is keras.layers.Dense and not is_shared(layer) and layer.compute_dtype == "float32"


def _dense_on_sparse(layer: Any, matrix: tf.Tensor, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
    """`inputs` is the dense form of `matrix`. Keras's own sparse product is slower than a dense one."""

    @tf.custom_gradient
    def product(kernel: tf.Tensor) -> Any:
        multiply = partial(tf.raw_ops.SparseMatrixMatMul, a=matrix)
        return multiply(b=kernel), lambda upstream: multiply(b=upstream, transpose_a=True)

    outputs = product(tf.convert_to_tensor(layer.kernel))
    outputs.set_shape([inputs.shape[0], None if layer.kernel.value.shape[1] is None else layer.units])
    return layer.activation(outputs + layer.bias if layer.use_bias else outputs)
