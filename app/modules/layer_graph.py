"""A module that is itself a small graph of layers, bred by the same operators as blueprints."""

import zlib
from dataclasses import dataclass
from graphlib import CycleError
from random import Random

from pydantic import ValidationError

from app.errors import Invalid
from app.evolution import graph as graphs
from app.evolution.genes import GeneSet, Params
from app.evolution.graph import INPUT, OUTPUT, Graph
from app.modules.base import MERGE_METHOD, Context, ModuleType
from app.modules.declaration import Gene, gene_set, legal_values
from app.modules.layers import Layer, Tensor, through
from app.modules.values import ACTIVATION, FLAG, RATE, WIDTH, WINDOW

MOST_LAYERS = 8
LAYER_GENES = {
    "merge_method": MERGE_METHOD,
    "width": Gene(WIDTH, {"min": 16, "max": 256, "step": 16, "log": True, "stddev": 0.25}),
    "kernel_size": Gene(WINDOW, [1, 3]),
    "activation": Gene(ACTIVATION, ["relu", "silu", "elu"]),
    "normalization_flag": Gene(FLAG, 0.5),
    "dropout_rate": Gene(RATE, {"min": 0, "max": 0.3, "step": 0.05, "stddev": 0.1}),
}
MODULE_GENES = {"merge_method": MERGE_METHOD, "pool_flag": Gene(FLAG, 0.5)}


def _split(start: int, end: int) -> int:
    """A historical marking that needs no registry: the same pair gives the same number in every module."""
    return OUTPUT + 1 + zlib.crc32(f"{start},{end}".encode()) % 999_983


def _graph(params: Params) -> Graph:
    return Graph.model_validate(params["graph"])


def _with(params: Params, graph: Graph) -> Params:
    return params | {"graph": graph.model_dump(mode="json")}


@dataclass(frozen=True)
class LayerGraphSpace:
    module: GeneSet
    layer: GeneSet

    def sample(self, rng: Random, preferred: Params | None = None) -> Params:
        layers = [self.layer.sample(rng, preferred) for _ in range(rng.randint(1, 3))]
        graph = graphs.add_connections(Graph.chain(layers, _split), rng.choice((0, 0.1)), rng)
        return _with(self.module.sample(rng, preferred), graph)

    def mutate(self, params: Params, degree: float, rng: Random) -> Params:
        """The graph's shape changes half the time. Otherwise, or if it cannot, the genes do."""
        graph = _graph(params)
        reshaped = self._reshaped(graph, degree, rng) if rng.random() < 0.5 else graph
        if reshaped != graph and len(reshaped.labels()) <= MOST_LAYERS:
            return _with(params, reshaped)
        if rng.randrange(len(graph.nodes)) == 0:
            return self.module.mutate(params, degree, rng)
        node, layer = rng.choice(list(graph.labels().items()))
        return _with(params, graph.replace(nodes=graph.nodes | {node: self.layer.mutate(layer, degree, rng)}))

    def _reshaped(self, graph: Graph, degree: float, rng: Random) -> Graph:
        operator = rng.choice([None, graphs.add_connections, graphs.remove_connections, graphs.remove_nodes])
        if operator:
            return operator(graph, degree, rng)
        return graphs.add_nodes(graph, degree, rng, _split, lambda: self.layer.sample(rng))

    def cross(self, fitter: Params, other: Params, degree: float, rng: Random) -> Params:
        first, second = _graph(fitter), _graph(other)
        graph, _ = graphs.cross(first, second, rng)
        if len(graph.labels()) > MOST_LAYERS:
            graph = first
        shared = {
            node: self.layer.cross(layer, second.nodes[node], degree, rng)
            for node, layer in first.labels().items()
            if node in second.nodes
        }
        return _with(self.module.cross(fitter, other, degree, rng), graph.replace(nodes=graph.nodes | shared))

    def distance(self, a: Params, b: Params) -> float:
        """The mean of the shapes' distance and the genes' distance. Every graph has node 2."""
        first, second = _graph(a), _graph(b)
        shared = sorted(first.labels().keys() & second.labels().keys())
        genes = [self.layer.distance(first.nodes[node], second.nodes[node]) for node in shared]
        genes.append(self.module.distance(a, b))
        return (graphs.distance(first, second) + sum(genes) / len(genes)) / 2


class LayerGraph(ModuleType):
    """An evolved graph of up to 8 layers: convolutions on images and sequences, dense layers otherwise."""

    name = "LayerGraph"
    genes = LAYER_GENES | MODULE_GENES

    def space(self) -> LayerGraphSpace:
        return LayerGraphSpace(gene_set(MODULE_GENES, self.config), gene_set(LAYER_GENES, self.config))

    def complete_params(self, given: Params, rng: Random, field: str) -> Params:
        if "graph" in given:
            given = _with(given, _checked(given["graph"], f"{field}.graph"))
        return super().complete_params(given, rng, field)

    def apply(self, x: Tensor, params: Params, context: Context) -> Tensor:
        from keras import layers

        graph, tensors, rank = _graph(params), {INPUT: x}, len(x.shape) - 2
        for node in list(graph.levels())[1:]:
            merged = self.merge([tensors[source] for source in graph.sources(node)], graph.nodes[node])
            tensors[node] = through(merged, _layers(graph.nodes[node], len(merged.shape) - 2))
        if params["pool_flag"] and rank and min(tensors[OUTPUT].shape[1:-1]) >= 4:
            return getattr(layers, f"MaxPooling{rank}D")(2)(tensors[OUTPUT])
        return tensors[OUTPUT]


def _layers(genes: Params, rank: int) -> list[Layer]:
    from keras import layers

    if rank:
        stack = [getattr(layers, f"Conv{rank}D")(genes["width"], genes["kernel_size"], padding="same")]
    else:
        stack = [layers.Dense(genes["width"])]
    if genes["normalization_flag"]:
        stack.append(layers.BatchNormalization(momentum=0.9))
    stack.append(layers.Activation(genes["activation"]))
    return [*stack, layers.Dropout(genes["dropout_rate"])] if genes["dropout_rate"] else stack


def _checked(written: object, field: str) -> Graph:
    try:
        graph = Graph.model_validate(written)
    except ValidationError as error:
        raise Invalid("It must be {nodes: {number: genes}, connections: [{start, end}]}.", field) from error
    if not (len(graph.nodes) <= MOST_LAYERS + 1 and _leads_through(graph)):
        raise Invalid(f"It must lead from node 1 to node 2 through at most {MOST_LAYERS} layers.", field)
    layers = {}
    for node, genes in graph.labels().items():
        if not isinstance(genes, dict) or genes.keys() != LAYER_GENES.keys():
            raise Invalid(f"A layer has exactly {', '.join(LAYER_GENES)}.", f"{field}.nodes.{node}")
        layers[node] = legal_values(LAYER_GENES, genes, f"{field}.nodes.{node}")
    return Graph.of({INPUT: None} | layers, graph.links())


def _leads_through(graph: Graph) -> bool:
    nodes, pairs = graph.nodes.keys(), graph.enabled()
    if not {INPUT, OUTPUT} | {node for pair in graph.links() for node in pair} <= nodes:
        return False
    try:
        Graph.of(graph.nodes, dict.fromkeys(graph.links(), True)).levels()
    except CycleError:
        return False
    return {a for a, _ in pairs} == nodes - {OUTPUT} and {b for _, b in pairs} == nodes - {INPUT}
