"""First populations that are made of an earlier run's genomes."""

from collections.abc import Sequence
from random import Random

from app.evolution import founders
from app.evolution.rules import Rules
from app.evolution.state import Blueprint, Genome, Markings, Module, State


def settled(rules: Rules, ancestors: Sequence[Genome], markings: Markings) -> tuple[State, list[Genome]]:
    """Of those whose module types the rules allow. A value outside its gene's domain is replaced.

    Members are numbered afresh. Those that shared a species still do, and `markings` are the earlier run's.
    """
    allowed = [each for each in ancestors if each.uses_only(rules.modules)]
    heirs = _Heirs(rules, rules.rng("init"))
    genomes = [heirs.genome(each) for each in allowed[: rules.sizes.genomes]]
    groups = [list(own.values()) for own in heirs.modules.values()]
    return founders.populated(rules, groups, list(heirs.blueprints.values()), markings), genomes


class _Heirs:
    """The new members, by their ancestors' ids."""

    def __init__(self, rules: Rules, rng: Random) -> None:
        self.rules, self.rng = rules, rng
        self.species: dict[int, int] = {}
        self.modules: dict[int, dict[int, Module]] = {}
        self.blueprints: dict[str, Blueprint] = {}

    def genome(self, ancestor: Genome) -> Genome:
        modules = dict(self._module(species, each) for species, each in ancestor.modules.items())
        return Genome(blueprint=self._blueprint(ancestor.blueprint), modules=modules)

    def _module(self, earlier_species: int, ancestor: Module) -> tuple[int, Module]:
        species = self.species.setdefault(earlier_species, len(self.species) + 1)
        own = self.modules.setdefault(species, {})
        if ancestor.id not in own:
            params = self.rules.modules[ancestor.type].sample(self.rng, ancestor.params)
            number = 1 + sum(map(len, self.modules.values()))
            own[ancestor.id] = Module(id=number, type=ancestor.type, params=params)
        return species, own[ancestor.id]

    def _blueprint(self, ancestor: Blueprint) -> Blueprint:
        """A classic run may point a living blueprint at other species, so its id alone does not name it."""
        if (key := ancestor.model_dump_json(include={"id", "graph"})) not in self.blueprints:
            optimizers, optimizer, graph = self.rules.optimizers, ancestor.optimizer, ancestor.graph
            name = optimizer.class_name if optimizer.class_name in optimizers else next(iter(optimizers))
            self.blueprints[key] = Blueprint(
                id=len(self.blueprints) + 1,
                graph=graph.replace(nodes={node: self.species.get(old) for node, old in graph.nodes.items()}),
                optimizer=optimizer.replace(
                    class_name=name, config=optimizers[name].sample(self.rng, optimizer.config)
                ),
                hyperparameters=self.rules.hyperparameters.sample(self.rng, ancestor.hyperparameters),
            )
        return self.blueprints[key]
