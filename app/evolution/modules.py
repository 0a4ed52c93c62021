"""Making modules: sampled, mutated or crossed."""

from collections.abc import Mapping
from random import Random

from app.evolution.genes import Params
from app.evolution.rules import ModuleSpace, Rules
from app.evolution.state import Module


def distance(spaces: Mapping[str, ModuleSpace], a: Module, b: Module) -> float:
    return spaces[a.type].distance(a.params, b.params) if a.type == b.type else 1.0


def sample(rules: Rules, module_id: int, type_name: str, rng: Random) -> Module:
    return Module(id=module_id, type=type_name, params=rules.modules[type_name].sample(rng))


def replaced_values(before: Params, after: Params) -> Params:
    return {name: value for name, value in before.items() if after.get(name) != value}


def breed(rules: Rules, module_id: int, parents: list[Module], rng: Random) -> Module:
    operator, degree = rules.breeding.modules.draw(rng)
    if operator == "crossover" and len(parents) > 1:
        fitter, other = sorted(rng.sample(parents, 2), key=lambda module: module.standing, reverse=True)
        return _crossed(rules, module_id, fitter, other, degree, rng)
    return _mutated(rules, module_id, rng.choice(parents), degree, rng)


def vary(rules: Rules, module_id: int, parent: Module, mates: list[Module], rng: Random) -> Module:
    """In a crossover, `parent` counts as the fitter."""
    operator, degree = rules.breeding.modules.draw(rng)
    if operator == "crossover" and mates:
        return _crossed(rules, module_id, parent, rng.choice(mates), degree, rng)
    return _mutated(rules, module_id, parent, degree, rng)


def _crossed(
    rules: Rules, module_id: int, fitter: Module, other: Module, degree: float, rng: Random
) -> Module:
    params = rules.modules[fitter.type].cross(fitter.params, other.params, degree, rng)
    origin = {"parent_id": [fitter.id, other.id], "mutation": "crossover"}
    return Module(id=module_id, type=fitter.type, params=params, parent_mutation=origin)


def _mutated(rules: Rules, module_id: int, parent: Module, degree: float, rng: Random) -> Module:
    params = rules.modules[parent.type].mutate(parent.params, degree, rng)
    changed = replaced_values(parent.params, params)
    origin = {"parent_id": parent.id, "mutation": "mutation", "mutated_params": changed}
    return Module(id=module_id, type=parent.type, params=params, parent_mutation=origin)
