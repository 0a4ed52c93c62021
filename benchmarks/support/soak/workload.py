"""Small untimed jobs on each kind of data, with inputs for their models."""

import random
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tests.support.graphs import follower_tables
from tests.support.pictures import npz, zipped
from tests.support.tables import HEADER, as_text, customers

KINDS = ("table", "vector", "image", "sequence", "graph")
SHAPES = {"vector": (6,), "image": (8, 8, 1), "sequence": (16, 2)}
ROWS = 80


@dataclass(frozen=True)
class Recipe:
    kind: str
    seed: int
    file: tuple[str, bytes] = field(repr=False)
    inputs: list[Any] = field(repr=False)
    generations: int

    @property
    def name(self) -> str:
        return f"{self.kind} {self.seed}"

    def request(self, dataset: str) -> dict[str, Any]:
        return {
            "dataset": dataset,
            "name": self.name,
            "seed": self.seed,
            "budget": {"generations": self.generations},
            "population": {"blueprints": 2, "modules": 4, "genomes_per_blueprint": 1},
            "training": {"epochs": 2, "cross_validation": False},
            "limits": {"parameters": 200_000},
        }


def recipe(kind: str, rng: random.Random, generations: int) -> Recipe:
    seed = rng.randrange(1000)
    made = _table(seed) if kind == "table" else _graph(seed) if kind == "graph" else _arrays(kind, seed)
    return Recipe(kind, seed, *made, generations)


def _table(seed: int) -> tuple[tuple[str, bytes], list[Any]]:
    row = {"joined": "2023-05-01", "plan": "plus", "city": "Köln", "fee": 9.5, "income": 4e4, "active": True}
    return ("customers.csv", as_text([HEADER, *customers(ROWS, seed)]).encode()), [row]


def _arrays(kind: str, seed: int) -> tuple[tuple[str, bytes], list[Any]]:
    y = np.arange(ROWS) % 2
    x = (np.random.default_rng(seed).normal(size=(ROWS, *SHAPES[kind])).T + y / 2).T.astype("float32")
    return (f"{kind}.npz", npz(x=x, y=y)), x[:2].tolist()


def _graph(seed: int) -> tuple[tuple[str, bytes], list[Any]]:
    nodes = [{"id": "a", "team": "red", "age": 0.1}, {"id": "b", "team": "blue", "age": 1}]
    graph = {"nodes": nodes, "edges": [["a", "b"], ["b", "a"]]}
    return ("graph.zip", zipped(follower_tables(ROWS, seed))), [graph]
