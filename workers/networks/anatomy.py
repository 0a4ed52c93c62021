"""A built network as nodes and edges, with each layer's shape, parameters and FLOPs."""

import math
from collections.abc import Iterator
from typing import Any

import keras

from app.evolution.graph import INPUT, OUTPUT
from app.evolution.state import Genome
from app.keras_internals import producer, sources
from app.modules.layers import Tensor
from app.search.trial import whole_model

HEAD = 0


def diagram(genome: Genome, tensors: dict[int, Tensor], output: Tensor) -> dict[str, Any]:
    """`tensors` are the blueprint's nodes' outputs, in order of level. The output layers are node 0."""
    graph, seen = genome.blueprint.graph, set[int]()
    nodes = []
    for node, tensor in (tensors | {HEAD: output}).items():
        module = genome.modules[graph.nodes[node]] if node not in (INPUT, HEAD) else None
        steps = [(producer(each), _layer(each)) for each in _new_tensors(tensor, seen)]
        nodes.append(
            {
                "id": node,
                "type": module.type if module else "Input" if node == INPUT else "Output",
                "module": module and module.id,
                "species": graph.nodes.get(node),
                "output_shape": list(tensor.shape[1:]),
                "parameters": sum(step["parameters"] for _, step in steps),
                "flops": sum(step["flops"] for _, step in steps),
                "layers": [step for operation, step in steps if _is_listed(operation, node)],
            }
        )
    edges = [{"source": start, "target": end} for start, end in [*graph.enabled(), (OUTPUT, HEAD)]]
    return {"nodes": nodes, "edges": edges}


def _is_listed(operation: keras.Operation, node: int) -> bool:
    """A graph convolution is dozens of bare operations on the edges, which would bury its layers."""
    if isinstance(operation, keras.layers.InputLayer):
        return node == INPUT
    return isinstance(operation, keras.layers.Layer)


def _new_tensors(tensor: Tensor, seen: set[int]) -> Iterator[Tensor]:
    if id(tensor) not in seen:
        seen.add(id(tensor))
        for source in sources(tensor):
            yield from _new_tensors(source, seen)
        yield tensor


def _layer(tensor: Tensor) -> dict[str, Any]:
    """FLOPs are estimated as two for each weight at each output position, and one for each output."""
    operation = producer(tensor)
    parameters = sum(math.prod(weight.shape) for weight in getattr(operation, "weights", []))
    shape = list(tensor.shape[1:])
    positions = math.prod(side or 1 for side in shape[:-1])
    outputs = 0 if isinstance(operation, keras.layers.InputLayer) else math.prod(side or 1 for side in shape)
    return {
        "class_name": type(operation).__name__,
        "output_shape": shape,
        "parameters": parameters,
        "flops": 2 * parameters * positions + outputs,
    }


def layer_of(name: str, width: int, parameters: int, flops: int) -> dict[str, Any]:
    """A part of a whole model, shown as a layer."""
    return {"class_name": name, "output_shape": [width], "parameters": parameters, "flops": flops}


def of_whole_model(genome: Genome, input_shape: list[int], layers: list[dict[str, Any]]) -> dict[str, Any]:
    module = whole_model(genome)
    assert module
    species = next(number for number, each in genome.modules.items() if each.id == module.id)
    entrance: dict[str, Any] = {"output_shape": input_shape, "parameters": 0, "flops": 0, "layers": []}
    measures = {size: sum(layer[size] for layer in layers) for size in ("parameters", "flops")}
    return {
        "nodes": [
            {"id": INPUT, "type": "Input", "module": None, "species": None} | entrance,
            {"id": OUTPUT, "type": module.type, "module": module.id, "species": species}
            | {"output_shape": layers[-1]["output_shape"], "layers": layers}
            | measures,
        ],
        "edges": [{"source": INPUT, "target": OUTPUT}],
    }
