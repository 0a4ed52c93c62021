"""Nodes of one graph, or many whole graphs. Either way `x` has one row for each node."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from app.datasets import novelty
from app.datasets.profile import TRAIN, Array, Data, Graphs
from app.datasets.splits import Splits
from app.evolution.genes import Params
from app.kinds.feed import Feed
from app.kinds.graph.feeds import EDGES_AT_ONCE, Graph, NodeFeed, WholeGraphFeed
from app.kinds.graph.inputs import COLUMN_PREFIX
from app.kinds.pipeline import Pipeline, standardised, traced
from app.kinds.table.network.input_names import unused
from app.kinds.table.network.pipeline import TablePipeline
from app.modules.base import Context
from app.modules.graph_layers import propagated, readout
from app.modules.layers import Tensor
from app.targets.base import Fitting

MOST_VALUES_FITTED = 2**23
FARTHEST_OUTLIER = 10.0


class Nodes(Pipeline):
    """A graph's node features. Nodes without a target count too: they may be most of the graph."""

    def __init__(self, data: Data, splits: Splits, fitting: Fitting, graph: "GraphPipeline") -> None:
        self.graph = graph
        super().__init__(data, splits, fitting)

    def refit_rows(self) -> Array:
        return self.graph.refit_rows()

    def input_training_rows(self) -> Array:
        return self.graph.nodes_outside(np.union1d(self.splits.validation, self.splits.test))

    def input_rows(self) -> Array:
        return self.graph.nodes_outside(np.setdiff1d(self.splits.test, self.splits.train))


class NodeTable(Nodes, TablePipeline):
    """Node features from nodes.csv."""


class NodeVectors(Nodes):
    """Node features that came as an array."""

    def __init__(self, data: Data, splits: Splits, fitting: Fitting, graph: "GraphPipeline") -> None:
        super().__init__(data, splits, fitting, graph)
        nodes = self.input_training_rows()
        sample = self.x[nodes[:: -(-len(nodes) * self.x.shape[1] // MOST_VALUES_FITTED)]].astype("float64")
        values = np.ma.masked_invalid(sample)
        present = np.ma.masked_equal(values, 0)
        # Centring would turn indicators and counts, which are mostly zero, into dense features.
        uncentred = (2 * present.count(0) <= values.count(0)) | (present == 1).all(0).filled(True)
        self.centre = np.where(uncentred, 0, values.mean(0).filled(0))
        self.spread = np.where(uncentred, np.sqrt((present**2).mean(0).filled(0)), values.std(0).filled(0))

    def encode(self, stored: Tensor, genes: Params) -> Tensor:
        scaled = ops.where(ops.isnan(stored), 0.0, standardised(stored, self.centre, self.spread))
        return ops.clip(scaled, -FARTHEST_OUTLIER, FARTHEST_OUTLIER)


class GraphPipeline(Pipeline):
    """The stored form is the features, `edge_index` and, for whole graphs, each node's graph."""

    feed_genes = ("input_dropout", "edge_dropout")

    def __init__(self, data: Data, splits: Splits, fitting: Fitting) -> None:
        data = replace(data, arrays=data.arrays | {"x": np.asarray(data.arrays["x"])})
        super().__init__(data, splits, fitting)
        self.edge_index, self.node_graphs = data.arrays["edge_index"], data.arrays.get("graph")
        self.adds_reverse_edges = bool(self.profile.graphs and self.profile.graphs.add_reverse_edges)
        self.features = (NodeTable if self.profile.columns else NodeVectors)(data, splits, fitting, self)
        names = {each["name"] for each in self.features.describe_inputs()}
        self.edges_name = unused("edge_index", names)

    def nodes_outside(self, rows: Array) -> Array:
        owners = np.arange(len(self.x)) if self.node_graphs is None else self.node_graphs
        return np.flatnonzero(~np.isin(owners, rows))

    def encode(self, stored: Any, genes: Params) -> Any:
        x, edge_index, *graph = stored
        edges = ops.transpose(edge_index)
        edges = with_reverse_edges(edges) if self.adds_reverse_edges else edges
        return [self.features.encode(x, genes), *(ops.cast(each, "int32") for each in (edges, *graph))]

    @cached_property
    def graph(self) -> Graph:
        # Building a half-precision network may be what first asks for this.
        policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy("float32")
        x, edges = self.encode(
            [tf.constant(self.features.x, tf.float32), self.edge_index.astype("int64")], {}
        )
        keras.config.set_dtype_policy(policy)
        return Graph(x, tf.gather(edges, np.argsort(edges.numpy()[:, 1], kind="stable")))

    def network_inputs(self, genes: Params) -> tuple[Any, Tensor, Context]:
        x, edges = keras.Input((self.graph.x.shape[1],)), keras.Input((2,), dtype="int32")
        graph = [] if self.node_graphs is None else [keras.Input((), dtype="int32")]
        return [x, edges, *graph], x, Context(edges=edges)

    def pool(self, x: Tensor, inputs: Any, genes: Params) -> Tensor:
        if self.node_graphs is None:
            return propagated(x, inputs[1], steps) if (steps := genes.get("propagation")) else x
        x = readout(x, inputs[2], genes.get("readout", "sum"))
        if units := genes.get("head_units"):
            x = layers.Dense(units, activation="relu")(layers.BatchNormalization(momentum=0.9)(x))
        return x

    def before_output_layers(self, x: Tensor, inputs: Any, genes: Params) -> Tensor:
        return self.pool(x, inputs, genes)

    def make_feed(self, genes: Params) -> Feed:
        if self.node_graphs is None:
            return NodeFeed(self.graph, self.targets(genes), genes)
        return WholeGraphFeed(self.graph, self.targets(genes), genes, self.node_graphs)

    def linear_size(self) -> None:
        """A linear model cannot read the edges."""

    def refit_rows(self) -> Array:
        """A training mask is binding to the end, so that scores compare with others on the same split."""
        rows = super().refit_rows()
        masked: Array = rows[self.arrays["role"][rows] == TRAIN]
        return masked if len(masked) else rows

    def raw_inputs(self) -> tuple[Any, Any]:
        features, stored = self.features.raw_inputs()
        structure = {self.edges_name: keras.Input(batch_shape=(2, None), dtype="int64", name=self.edges_name)}
        if self.node_graphs is not None:
            structure["graph"] = keras.Input((), dtype="int64", name="graph")
        return _by_name(features) | structure, [stored, *structure.values()]

    def describe_inputs(self) -> list[dict[str, Any]]:
        edges = (
            "all sources, then all targets, as positions among the nodes; no axis for the nodes comes first"
        )
        structure = [{"name": self.edges_name, "dtype": "int64", "shape": [2, None], "values": edges}]
        if self.node_graphs is not None:
            graph = "each node's graph, counted from 0"
            structure.append({"name": "graph", "dtype": "int64", "shape": [], "values": graph})
        return self.features.describe_inputs() + structure

    @classmethod
    def model_inputs(cls, description: dict[str, Any], parsed: dict[str, Array]) -> Any:
        if "x" in parsed:
            return {each["name"]: parsed[each["name"]] for each in description["inputs"]}
        *columns, edges = description["inputs"]
        cells = {each["column"]: parsed[COLUMN_PREFIX + each["column"]] for each in columns}
        features = TablePipeline.model_inputs({"inputs": columns}, cells)
        return features | {edges["name"]: parsed["edge_index"]}

    @classmethod
    def runner(cls, model: keras.Model) -> Callable[[Any], Array]:
        return traced(model)

    @classmethod
    def warnings(cls, description: dict[str, Any], inputs: Any) -> list[dict[str, Any]]:
        """A TU node whose label is unknown has none of its one-hot features."""
        found, graphs = (
            super().warnings(description, inputs),
            Graphs.model_validate(description["profile"]["graphs"]),
        )
        if graphs.node_labels:
            known = inputs["x"][:, graphs.node_attributes :].sum(1)
            if count := int((known <= len(graphs.further_node_labels)).sum()):
                found.append(novelty.warning("node_labels", "unseen", count, [], novelty.UNSEEN))
        return found

    def predict(self, model: keras.Model, rows: Array) -> Array:
        if self.node_graphs is None:
            outputs = model(self._raw_graph(np.arange(len(self.x)))).numpy()[rows]
        else:
            count = -(-(len(self.x) + self.edge_index.shape[1]) * len(rows) // (EDGES_AT_ONCE * len(self.y)))
            pieces = np.array_split(graphs := np.unique(rows), min(count, len(graphs)))
            nodes = [np.flatnonzero(np.isin(self.node_graphs, piece)) for piece in pieces]
            outputs = np.concatenate([model(self._raw_graph(each)) for each in nodes])
            outputs = outputs[np.searchsorted(graphs, rows)]
        return self.target.from_model(outputs.astype("float64"))

    def _raw_graph(self, nodes: Array) -> dict[str, tf.Tensor]:
        """These nodes, which no edge leaves, as a user would give them to the delivered model."""
        edge_index = self.edge_index[:, np.isin(self.edge_index[1], nodes)]
        structure = {self.edges_name: np.searchsorted(nodes, edge_index)}
        if self.node_graphs is not None:
            structure["graph"] = np.unique(self.node_graphs[nodes], return_inverse=True)[1]
        return _by_name(self.features.raw(nodes)) | {
            k: tf.constant(v, tf.int64) for k, v in structure.items()
        }


def _by_name(features: Any) -> dict[str, Any]:
    return features if isinstance(features, dict) else {"x": features}


def with_reverse_edges(edges: Tensor) -> Tensor:
    """Adds the reverse of each edge whose reverse is not there yet."""
    reverse = ops.flip(edges, axis=1)
    known, wanted = ops.sort(_keys(edges)), _keys(reverse)
    (missing,) = ops.nonzero(ops.equal(ops.searchsorted(known, wanted), ops.searchsorted(known, wanted + 1)))
    return ops.concatenate([edges, ops.take(reverse, missing, axis=0)])


def _keys(edges: Tensor) -> Tensor:
    return edges[:, 0] * (2**31 - 1) + edges[:, 1]
