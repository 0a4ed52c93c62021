"""From a genome to a Keras model."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import keras

from app.evolution.genes import Params
from app.evolution.graph import INPUT, OUTPUT
from app.evolution.state import Genome
from app.keras_internals import weights_deferred
from app.kinds.pipeline import Pipeline
from app.modules.base import Context, ModuleType
from app.modules.layers import Layer, LayerSpec, Tensor, make_layer, pooled, through
from app.search.config import JobConfig
from app.targets.registry import traits_of
from workers.assignment import check_sizes
from workers.networks import anatomy


@dataclass(frozen=True)
class Network:
    model: keras.Model
    """From the pipeline's encoded inputs to what its target's loss takes."""
    parameters: int
    flops: int
    diagram: dict[str, Any]


def assemble(
    pipeline: Pipeline, genome: Genome, config: JobConfig, types: Mapping[str, ModuleType]
) -> Network:
    hyperparameters = genome.blueprint.hyperparameters
    with _dtype(config.training.dtype), weights_deferred():
        inputs, x, context = pipeline.network_inputs(hyperparameters)
        tensors = _body(x, genome, config, types, context)
        output = _head(tensors[OUTPUT], inputs, pipeline, hyperparameters, config.output_layers)
        return _network(keras.Model(inputs, output), genome, config, tensors)


def assemble_bare(genome: Genome, config: JobConfig, types: Mapping[str, ModuleType]) -> Network:
    """From `input_shape` to `output_shape`, without preprocessing. Its weights have no values."""
    assert config.input_shape and config.output_shape
    shape = tuple(config.output_shape)
    with _dtype(config.training.dtype), weights_deferred(allocate=False):
        tensors = _body(inputs := keras.Input(config.input_shape), genome, config, types, Context())
        if config.output_layers:
            x = through(tensors[OUTPUT], list(map(make_layer, config.output_layers)))
        else:
            genes = genome.blueprint.hyperparameters
            x = _dense_head(pooled(tensors[OUTPUT], genes), genes, math.prod(shape))
            x = keras.layers.Reshape(shape, dtype="float32")(x) if shape[1:] else x
        if x.shape[1:] != shape:
            raise ValueError(f"output_layers give shape {x.shape[1:]}, and output_shape is {shape}")
        return _network(keras.Model(inputs, x), genome, config, tensors)


def _network(model: keras.Model, genome: Genome, config: JobConfig, tensors: dict[int, Tensor]) -> Network:
    diagram = anatomy.diagram(genome, tensors, model.outputs[0])
    parameters = sum(math.prod(weight.shape) for weight in model.weights)
    network = Network(model, parameters, sum(node["flops"] for node in diagram["nodes"]), diagram)
    check_sizes(config, "It", {"parameters": network.parameters, "flops": network.flops})
    return network


@contextmanager
def _dtype(name: str) -> Iterator[None]:
    """Half precision is for arithmetic only. Variables in it make Adam diverge."""
    keras.config.set_dtype_policy(name if name == "float32" else f"mixed_{name}")
    try:
        yield
    finally:
        keras.config.set_dtype_policy("float32")


def _body(
    x: Tensor, genome: Genome, config: JobConfig, types: Mapping[str, ModuleType], context: Context
) -> dict[int, Tensor]:
    pointwise = all(types[module.type].pointwise for module in genome.modules.values())
    if pointwise and config.output_layers is None and len(x.shape) > 2:
        x = keras.layers.Flatten()(x)
    graph, tensors = genome.blueprint.graph, {INPUT: x}
    for node in list(graph.levels())[1:]:
        module = genome.modules[graph.nodes[node]]
        module_type = types[module.type]
        merged = module_type.merge([tensors[source] for source in graph.sources(node)], module.params)
        tensors[node] = module_type.apply(merged, module.params, context)
        if min(tensors[node].shape[1:]) < 1:
            raise ValueError(f"{module.type} at node {node} shrinks its input {merged.shape[1:]} to nothing")
    return tensors


def _head(
    x: Tensor, inputs: Any, pipeline: Pipeline, hyperparameters: Params, specs: list[LayerSpec] | None
) -> Tensor:
    outputs = pipeline.target.width
    if specs is None:
        return _dense_head(pipeline.pool(x, inputs, hyperparameters), hyperparameters, outputs)
    traits = traits_of(pipeline.profile)
    x = pipeline.before_output_layers(x, inputs, hyperparameters)
    x = through(x, _output_layers(specs, traits.has_classes))
    if x.shape[1:] not in [(width,) for width in traits.output_widths]:
        raise ValueError(f"output_layers give shape {x.shape[1:]}, and the task needs ({outputs},)")
    return x


def _dense_head(x: Tensor, hyperparameters: Params, outputs: int) -> Tensor:
    if rate := hyperparameters.get("head_dropout"):
        x = keras.layers.Dropout(rate)(x)
    return keras.layers.Dense(outputs, dtype="float32")(x)


def _output_layers(specs: list[LayerSpec], classes: bool) -> list[Layer]:
    """A classifier's last squashing is left off here and put back on delivery: the loss takes logits."""
    *first, last = specs
    squashes = last.get("config", {}).get("activation") in ("softmax", "sigmoid")
    if classes and last["class_name"] == "Softmax":
        return [make_layer(spec) for spec in first]
    if classes and squashes:
        last = last | {"config": last["config"] | {"activation": "linear"}}
    return [make_layer(spec) for spec in (*first, last)]
