"""One class for each kind of data: how it enters a network, in training and when delivered."""

from app.datasets.profile import Profile
from app.datasets.splits import split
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
_loaded: dict[tuple[str, int], Problem] = {}


def problem_class(kind: str) -> type[Problem]:
    return _BY_KIND[kind]


def load(dataset: str, profile: Profile, seed: int) -> Problem:
    """A worker reads and splits a data set once, not once per candidate."""
    if (problem := _loaded.pop((dataset, seed), None)) is None:
        data = datasets.load(dataset, profile)
        problem = problem_class(profile.kind)(data, split(data, seed))
    _loaded[dataset, seed] = problem
    if len(_loaded) > KEPT:
        del _loaded[next(iter(_loaded))]
    return problem
