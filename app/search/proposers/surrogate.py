"""A guess at how well a genome will do, from those that have been tried: a Gaussian process on ranks."""

import math
from collections import defaultdict
from collections.abc import Sequence
from random import Random
from statistics import NormalDist

import numpy as np

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.evolution.state import Genome
from app.search.trial import whole_model

MOST_KNOWN = 150
NOISE = 0.15
OPTIMISM = 1.0
"""In standard deviations. Doubt counts in a genome's favour, as an ensemble gains from variety."""


class Surrogate:
    def __init__(self, ranked: Sequence[Genome]) -> None:
        """`ranked` has the best first."""
        places = range(0, len(ranked), -(-len(ranked) // MOST_KNOWN))
        self.known = [features(ranked[place]) for place in places]
        self.worth = np.array([NormalDist().inv_cdf(1 - (place + 0.5) / len(ranked)) for place in places])

    def best_first(self, genomes: list[Genome], rng: Random) -> list[Genome]:
        means, deviations = self.guess(genomes)
        # Rounded, so that the order does not hang on how a processor sums.
        hopes = (means + 2 * OPTIMISM * rng.random() * deviations).round(6)
        return [genomes[at] for at in np.argsort(-hopes, kind="stable")]

    def guess(self, genomes: list[Genome]) -> tuple[Array, Array]:
        rows, count = [*self.known, *map(features, genomes)], len(self.known)
        names = sorted({name for row in rows for name in row})
        x = np.array([[row.get(name, 0.0) for name in names] for row in rows])
        x = x[:, x.std(0) > 1e-9]
        x = (x - x[:count].mean(0)) / x.std(0) / math.sqrt(max(1, x.shape[1]))
        products = x @ x.T
        distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
        kernel = np.exp(-distances / 2) + products / 2
        weights = np.linalg.solve(kernel[:count, :count] + NOISE * np.eye(count), kernel[:count, count:])
        variances = kernel.diagonal()[count:] - (weights * kernel[:count, count:]).sum(0)
        return self.worth @ weights, np.sqrt(np.maximum(variances, 0))


def features(genome: Genome) -> dict[str, float]:
    """A network's modules count by their mean over its nodes."""
    if whole := whole_model(genome):
        return _numbers(whole.params, "")
    blueprint, graph = genome.blueprint, genome.blueprint.graph
    found: dict[str, float] = defaultdict(float)
    for species in (labels := graph.labels().values()):
        module = genome.modules[species]
        for name, value in _numbers(module.params | {"type": module.type}, "module ").items():
            found[name] += value / len(labels)
    shape = {
        "depth": max(graph.levels().values()),
        "nodes": len(labels),
        "optimizer": blueprint.optimizer.class_name,
    }
    return found | _numbers(shape | blueprint.optimizer.config | blueprint.hyperparameters, "")


def _numbers(params: Params, prefix: str) -> dict[str, float]:
    """Numbers on a scale that is logarithmic away from 0, and a flag for each other value."""
    numbers = {}
    for name, value in params.items():
        if isinstance(value, int | float):
            unit = 1 if isinstance(value, int) else 0.2 if name.endswith(("dropout_rate", "share")) else 1e-3
            numbers[prefix + name] = math.asinh(value / unit)
        elif isinstance(value, str):
            numbers[f"{prefix}{name}={value}"] = 1.0
    return numbers
