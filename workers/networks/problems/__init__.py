"""One class for each kind of data: how it enters a network, in training and when delivered."""

from pkgutil import resolve_name

from app.datasets.profile import Profile
from app.datasets.splits import split
from app.store import datasets
from workers.networks.problems.problem import Problem

_BY_KIND = {
    "table": "tables:TableProblem",
    "vector": "vectors:VectorProblem",
    "image": "images:ImageProblem",
    "sequence": "sequences:SequenceProblem",
    "graph": "graphs:GraphProblem",
}
KEPT = 2
_loaded: dict[tuple[str, int], Problem] = {}


def problem_class(kind: str) -> type[Problem]:
    found: type[Problem] = resolve_name(f"{__name__}.{_BY_KIND[kind]}")
    return found


def load(dataset: str, profile: Profile, seed: int) -> Problem:
    """A worker reads and splits a data set once, not once per candidate."""
    if (problem := _loaded.pop((dataset, seed), None)) is None:
        data = datasets.load(dataset, profile)
        problem = problem_class(profile.kind)(data, split(data, seed))
    _loaded[dataset, seed] = problem
    if len(_loaded) > KEPT:
        del _loaded[next(iter(_loaded))]
    return problem
