"""The delivered model: raw inputs, preprocessing, the mean of the trained networks, the user's units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
from keras import layers

from app.datasets.profile import Array
from app.evolution.state import Genome
from app.modules.base import ModuleType
from app.modules.layers import Tensor
from app.search.config import JobConfig
from workers.networks import anatomy
from workers.networks.assembly import assemble
from workers.networks.problems.problem import Problem


@dataclass(frozen=True)
class Trained:
    genome: Genome
    weights: list[Array]


def deliverable(
    problem: Problem, config: JobConfig, types: Mapping[str, ModuleType], members: list[Trained]
) -> keras.Model:
    # The weights are float32 however they were trained, and runtimes disagree on half-precision arithmetic.
    config = config.replace(training=config.training.replace(dtype="float32"))
    inputs, stored = problem.raw_inputs()
    outputs, encoded = [], {}
    for number, member in enumerate(members, 1):
        network = assemble(problem, member.genome, config, types).model
        network.set_weights(member.weights)
        network.name = f"network_{number}"
        genes = member.genome.blueprint.hyperparameters
        if (key := tuple(genes.get(name) for name in problem.feed_genes)) not in encoded:
            encoded[key] = problem.encode(stored, genes)
        outputs.append(_in_users_terms(network(encoded[key]), problem))
    output = layers.Average()(outputs) if len(outputs) > 1 else outputs[0]
    _yield_names_to(inputs, output)
    return keras.Model(inputs, output, name="neatwork")


def _yield_names_to(inputs: Any, output: Tensor) -> None:
    """Keras wants unique names, and a column may be called `average` or `stack`, as an operation is."""
    reserved = {x.name for x in keras.tree.flatten(inputs)}
    pending, seen = [output], set()
    while pending:
        tensor = pending.pop()
        operation = tensor._keras_history.operation
        if id(tensor) not in seen and not isinstance(operation, layers.InputLayer):
            seen.add(id(tensor))
            pending += anatomy.sources(tensor)
            while operation.name in reserved:
                operation.name += "_"


def _in_users_terms(x: Tensor, problem: Problem) -> Tensor:
    if problem.profile.labels:
        return layers.Activation("sigmoid" if x.shape[-1] == 1 else "softmax")(x)
    return layers.Rescaling(problem.target_scale, problem.target_mean)(x)
