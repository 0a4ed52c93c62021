"""Making blueprints: minimal, mutated in one of six ways, or crossed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from app.evolution import graph as graphs
from app.evolution.graph import Graph
from app.evolution.modules import replaced_values
from app.evolution.rules import Rules
from app.evolution.state import Blueprint, Markings, Optimizer


def distance(a: Blueprint, b: Blueprint) -> float:
    return graphs.distance(a.graph, b.graph)


def relabelled(blueprint: Blueprint, moved: dict[int, int], markings: Markings) -> Blueprint:
    """With other species for some nodes. A blueprint that has an id gets a child, which has none yet."""
    before = {
        node: label for node, label in blueprint.graph.labels().items() if moved.get(label, label) != label
    }
    graph = blueprint.graph.replace(
        nodes=blueprint.graph.nodes | {node: moved[old] for node, old in before.items()}
    )
    if not (blueprint.id and before):
        return blueprint.replace(graph=graph)
    record = {str(markings.gene_id((node,))): old for node, old in before.items()}
    origin = {"parent_id": blueprint.id, "mutation": "node_spec", "mutated_node_spec": record}
    return blueprint.replace(id=0, fitness=None, parent_mutation=origin, graph=graph)


@dataclass(frozen=True)
class Breeder:
    rules: Rules
    markings: Markings
    living: list[int]
    """The module species that nodes may name."""
    ids: Iterator[int]
    rng: Random

    def minimal(self) -> Blueprint:
        return Blueprint(
            id=next(self.ids),
            graph=Graph.chain([self._species()], self.markings.split),
            optimizer=self._sample_optimizer(self.rng.choice(list(self.rules.optimizers))),
            hyperparameters=self.rules.hyperparameters.sample(self.rng),
        )

    def grown(self) -> Blueprint:
        """A random blueprint of up to about five nodes, with no parent."""
        blueprint = self.minimal()
        graph = blueprint.graph
        for _ in range(self.rng.randint(0, 4)):
            graph = graphs.add_nodes(graph, 0.01, self.rng, self.markings.split, self._species)
        if self.rng.random() < 0.3:
            graph = graphs.add_connections(graph, 0.2, self.rng)
        self.markings.gene_ids(graph.genes())
        return blueprint.replace(graph=graph)

    def repaired(self, elite: Blueprint) -> Blueprint:
        return self.node_spec(elite, 0) if self._names_extinct(elite) else elite

    def breed(self, parents: list[Blueprint]) -> Blueprint:
        return self.vary(self.rng.choice(parents), parents)

    def vary(self, parent: Blueprint, mates: list[Blueprint]) -> Blueprint:
        operator, degree = self.rules.breeding.blueprints.draw(self.rng)
        if self._names_extinct(parent):
            operator = "node_spec"
        if operator == "crossover":
            others = [other for other in mates if other.id != parent.id]
            if others and not self._names_extinct(mate := self.rng.choice(others)):
                return self.crossover(parent, mate)
            operator = "add_node"
        mutation = {
            "add_conn": self.add_conn,
            "add_node": self.add_node,
            "rem_conn": self.rem_conn,
            "rem_node": self.rem_node,
            "node_spec": self.node_spec,
            "optimizer": self.optimizer,
        }[operator]
        return mutation(parent, degree)

    def add_conn(self, parent: Blueprint, degree: float) -> Blueprint:
        graph = graphs.add_connections(parent.graph, degree, self.rng)
        added = self.markings.gene_ids({*graph.enabled()} - {*parent.graph.enabled()})
        return self._child(parent, "add_conn", {"added_genes": added}, graph=graph)

    def add_node(self, parent: Blueprint, degree: float) -> Blueprint:
        graph = graphs.add_nodes(parent.graph, degree, self.rng, self.markings.split, self._species)
        added = self.markings.gene_ids(graph.genes() - parent.graph.genes())
        return self._child(parent, "add_node", {"added_genes": added}, graph=graph)

    def rem_conn(self, parent: Blueprint, degree: float) -> Blueprint:
        return self._pruned(parent, "rem_conn", graphs.remove_connections(parent.graph, degree, self.rng))

    def rem_node(self, parent: Blueprint, degree: float) -> Blueprint:
        return self._pruned(parent, "rem_node", graphs.remove_nodes(parent.graph, degree, self.rng))

    def node_spec(self, parent: Blueprint, degree: float) -> Blueprint:
        labels = parent.graph.labels()
        extinct = [node for node, species in labels.items() if species not in self.living]
        free = [node for node in labels if node not in extinct] if len(self.living) > 1 else []
        extra = min(len(free), max(0, math.ceil(degree * len(labels)) - len(extinct)))
        changes = {
            node: self.rng.choice([species for species in self.living if species != labels[node]])
            for node in extinct + self.rng.sample(free, extra)
        }
        before = {str(self.markings.gene_id((node,))): labels[node] for node in changes}
        graph = parent.graph.replace(nodes=parent.graph.nodes | changes)
        return self._child(parent, "node_spec", {"mutated_node_spec": before}, graph=graph)

    def optimizer(self, parent: Blueprint, degree: float) -> Blueprint:
        optimizer = self._mutated_optimizer(parent.optimizer, degree)
        hyperparameters = self.rules.hyperparameters.mutate(parent.hyperparameters, degree, self.rng)
        record = {
            "mutated_params": parent.optimizer.model_dump(),
            "mutated_hyperparameters": replaced_values(parent.hyperparameters, hyperparameters),
        }
        return self._child(parent, "optimizer", record, optimizer=optimizer, hyperparameters=hyperparameters)

    def crossover(self, first: Blueprint, second: Blueprint) -> Blueprint:
        graph, origin = graphs.cross(first.graph, second.graph, self.rng)
        fitter = first if first.standing > second.standing else second
        ids = [first.id, second.id]
        gene_parent = {
            str(self.markings.gene_id(g)): ids[origin[g]] if g in origin else "orphaned node correction"
            for g in sorted(graph.genes())
        }
        record = {"parent_id": ids, "gene_parent": gene_parent, "optimizer_parent": fitter.id}
        return self._child(fitter, "crossover", record, graph=graph)

    def _pruned(self, parent: Blueprint, mutation: str, graph: Graph) -> Blueprint:
        self.markings.gene_ids(graph.genes())
        removed = self.markings.gene_ids(parent.graph.genes() - graph.genes())
        return self._child(parent, mutation, {"removed_genes": removed}, graph=graph)

    def _child(self, parent: Blueprint, mutation: str, record: dict[str, Any], **changes: Any) -> Blueprint:
        origin = {"parent_id": parent.id, "mutation": mutation} | record
        return parent.replace(id=next(self.ids), fitness=None, parent_mutation=origin, **changes)

    def _names_extinct(self, blueprint: Blueprint) -> bool:
        return any(species not in self.living for species in blueprint.species())

    def _species(self) -> int:
        return self.rng.choice(self.living)

    def _mutated_optimizer(self, optimizer: Optimizer, degree: float) -> Optimizer:
        name = self.rng.choice(list(self.rules.optimizers))
        if name != optimizer.class_name:
            return self._sample_optimizer(name)
        return optimizer.replace(
            config=self.rules.optimizers[name].mutate(optimizer.config, degree, self.rng)
        )

    def _sample_optimizer(self, name: str) -> Optimizer:
        return Optimizer(class_name=name, config=self.rules.optimizers[name].sample(self.rng))
