"""The delivered model: raw inputs, preprocessing, the mean of the trained networks, the user's units."""

from collections.abc import Mapping
from dataclasses import dataclass

import keras
from keras import layers

from app.datasets.profile import Array
from app.evolution.state import Genome
from app.modules.base import ModuleType
from app.modules.layers import Tensor
from app.search.config import JobConfig
from workers.networks.assembly import assemble
from workers.networks.problems.problem import Problem


@dataclass(frozen=True)
class Trained:
    genome: Genome
    weights: list[Array]


def deliverable(
    problem: Problem, config: JobConfig, types: Mapping[str, ModuleType], members: list[Trained]
) -> keras.Model:
    inputs, stored = problem.raw_inputs()
    outputs = []
    for number, member in enumerate(members, 1):
        network = assemble(problem, member.genome, config, types).model
        network.set_weights(member.weights)
        network.name = f"network_{number}"
        encoded = problem.encode(stored, member.genome.blueprint.hyperparameters)
        outputs.append(_in_users_terms(network(encoded), problem))
    output = layers.Average()(outputs) if len(outputs) > 1 else outputs[0]
    return keras.Model(inputs, output, name="neatwork")


def _in_users_terms(x: Tensor, problem: Problem) -> Tensor:
    if problem.profile.labels:
        return layers.Activation("sigmoid" if x.shape[-1] == 1 else "softmax")(x)
    return layers.Rescaling(problem.target_scale, problem.target_mean)(x)
