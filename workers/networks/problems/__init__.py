"""One class for each kind of data: how it enters a network, in training and when delivered."""

from collections.abc import Hashable

from app.datasets.profile import Profile
from app.datasets.splits import split
from app.search.config import JobConfig
from app.store import datasets
from workers.networks.problems.graphs import GraphProblem
from workers.networks.problems.images import ImageProblem
from workers.networks.problems.problem import Problem
from workers.networks.problems.sequences import SequenceProblem
from workers.networks.problems.tables import TableProblem
from workers.networks.problems.vectors import VectorProblem

_BY_KIND: dict[str, type[Problem]] = {
    "table": TableProblem,
    "vector": VectorProblem,
    "image": ImageProblem,
    "sequence": SequenceProblem,
    "graph": GraphProblem,
}
KEPT = 2
_loaded: dict[Hashable, Problem] = {}


def problem_class(kind: str) -> type[Problem]:
    return _BY_KIND[kind]


def load(dataset: str, profile: Profile, config: JobConfig) -> Problem:
    """A worker reads and splits a data set once, not once per candidate."""
    training = config.training
    key = (
        dataset,
        config.seed,
        profile.split is None,
        training.loss,
        training.class_weights,
        training.category_effects,
    )
    if (problem := _loaded.pop(key, None)) is None:
        data = datasets.load(dataset, profile)
        problem = problem_class(profile.kind)(data, split(data, config.seed), training)
    _loaded[key] = problem
    if len(_loaded) > KEPT:
        del _loaded[next(iter(_loaded))]
    return problem
