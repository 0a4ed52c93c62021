"""The distances between all pairs of modules of one type."""

import json
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.evolution.genes import Domain, GeneSet, Params
from app.evolution.rules import ModuleSpace
from app.modules.containment import checked_distance

Matrix = NDArray[np.float64]


def all_pairs(spaces: Sequence[ModuleSpace], modules: Sequence[Params]) -> Matrix:
    """Each module comes with its config's space. Where two differ, both measure, and the mean counts."""
    flat = [space for space in spaces if type(space) is GeneSet and space.domains]
    matrix = _gene_by_gene(flat, modules) if len(flat) == len(spaces) else _pair_by_pair(spaces, modules)
    return (matrix + matrix.T) / 2


def _pair_by_pair(spaces: Sequence[ModuleSpace], modules: Sequence[Params]) -> Matrix:
    matrix = np.zeros((len(modules), len(modules)))
    for a, b in combinations(range(len(modules)), 2):
        matrix[a, b] = matrix[b, a] = checked_distance(spaces[a], modules[a], modules[b])
        if spaces[b] is not spaces[a]:
            matrix[b, a] = checked_distance(spaces[b], modules[b], modules[a])
    return matrix


def _gene_by_gene(spaces: Sequence[GeneSet], modules: Sequence[Params]) -> Matrix:
    total = np.zeros((len(modules), len(modules)))
    for name in spaces[0].domains:
        total += _congruences([space.domains[name] for space in spaces], [each[name] for each in modules])
    return 1 - total / len(spaces[0].domains)


def _congruences(domains: list[Domain], values: list[Any]) -> Matrix:
    """A gene takes few distinct values, so each pair of values is compared only once."""
    _, firsts, codes = np.unique(list(map(json.dumps, values)), return_index=True, return_inverse=True)
    rows: dict[tuple[int, int], Matrix] = {}
    keys = list(zip(map(id, domains), codes, strict=True))
    for key, domain, value in zip(keys, domains, values, strict=True):
        if key not in rows:
            rows[key] = np.array([domain.congruence(value, values[first]) for first in firsts])[codes]
    return np.stack([rows[key] for key in keys])
