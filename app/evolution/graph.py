"""Acyclic graphs from node 1 to node 2, and NEAT's operators on them.

Every operator keeps each node on an enabled path from the input to the output. A node's label is
opaque here: a module species in a blueprint, a layer's genes in a module that is a graph.
"""

import math
from collections.abc import Callable, Iterable
from graphlib import TopologicalSorter
from itertools import pairwise, product
from random import Random
from typing import Any, Self

from app.evolution.records import Record

INPUT, OUTPUT = 1, 2
Pair = tuple[int, int]
Gene = tuple[int] | Pair


class Connection(Record):
    start: int
    end: int
    enabled: bool = True


class Graph(Record):
    nodes: dict[int, Any]
    connections: list[Connection]

    @classmethod
    def of(cls, nodes: dict[int, Any], links: dict[Pair, bool]) -> Self:
        connections = [Connection(start=a, end=b, enabled=on) for (a, b), on in sorted(links.items())]
        return cls(nodes=dict(sorted(nodes.items())), connections=connections)

    @classmethod
    def chain(cls, labels: list[Any], split: Callable[[int, int], int]) -> Self:
        """The labels in a row, numbered as if grown by splitting the last connection again and again."""
        path = [INPUT]
        for _ in labels[:-1]:
            path.append(split(path[-1], OUTPUT))
        path.append(OUTPUT)
        return cls.of(dict(zip(path, [None, *labels], strict=True)), dict.fromkeys(pairwise(path), True))

    def links(self) -> dict[Pair, bool]:
        return {(c.start, c.end): c.enabled for c in self.connections}

    def enabled(self) -> list[Pair]:
        return [(c.start, c.end) for c in self.connections if c.enabled]

    def genes(self) -> set[Gene]:
        return {*((node,) for node in self.nodes), *self.links()}

    def labels(self) -> dict[int, Any]:
        return {node: label for node, label in self.nodes.items() if node != INPUT}

    def sources(self, node: int) -> list[int]:
        return [start for start, end in self.enabled() if end == node]

    def levels(self) -> dict[int, int]:
        """Each node's longest enabled path from the input, shallow nodes first."""
        sources = {node: self.sources(node) for node in self.nodes}
        levels: dict[int, int] = {}
        for node in TopologicalSorter(sources).static_order():
            levels[node] = max((levels[source] + 1 for source in sources[node]), default=0)
        return dict(sorted(levels.items(), key=lambda item: (item[1], item[0])))


def _some(items: list[Any], amount: float, rng: Random) -> list[Any]:
    return rng.sample(items, min(len(items), math.ceil(amount)))


def add_connections(graph: Graph, degree: float, rng: Random) -> Graph:
    levels, links = graph.levels(), graph.links()
    free = [(a, b) for a, b in product(levels, levels) if levels[a] < levels[b] and not links.get((a, b))]
    return Graph.of(graph.nodes, links | dict.fromkeys(_some(free, degree * len(links), rng), True))


def add_nodes(
    graph: Graph, degree: float, rng: Random, split: Callable[[int, int], int], label: Callable[[], Any]
) -> Graph:
    """`split` is the historical marking: the same pair always gives the same node number."""
    nodes, links = dict(graph.nodes), graph.links()
    remaining = math.ceil(degree * len(nodes))
    for start, end in _some(graph.enabled(), len(links), rng):
        if remaining and (node := split(start, end)) not in nodes:
            nodes[node] = label()
            links |= {(start, end): False, (start, node): True, (node, end): True}
            remaining -= 1
    return Graph.of(nodes, links)


def remove_connections(graph: Graph, degree: float, rng: Random) -> Graph:
    links, kept = graph.links(), graph.enabled()
    for start, end in _some(graph.enabled(), len(links), rng):
        if sum(a == start for a, _ in kept) > 1 and sum(b == end for _, b in kept) > 1:
            kept.remove((start, end))
    removed = _some([pair for pair in links if pair not in kept], degree * len(links), rng)
    return Graph.of(graph.nodes, {pair: on for pair, on in links.items() if pair not in removed})


def remove_nodes(graph: Graph, degree: float, rng: Random) -> Graph:
    nodes, links = dict(graph.nodes), graph.links()
    hidden = [node for node in nodes if node not in (INPUT, OUTPUT)]
    for node in _some(hidden, degree * len(nodes), rng):
        before = [a for (a, b), on in links.items() if on and b == node]
        after = [b for (a, b), on in links.items() if on and a == node]
        links = {pair: on for pair, on in links.items() if node not in pair}
        links |= dict.fromkeys(product(before, after), True)
        del nodes[node]
    return Graph.of(nodes, links)


def cross(first: Graph, second: Graph, rng: Random) -> tuple[Graph, dict[Gene, int]]:
    """The union of two graphs, and which parent (0 or 1) gave each gene. Repairs have no parent."""
    parents = (first, second)
    genes = [parent.genes() for parent in parents]
    origin = {
        gene: rng.choice([side for side in (0, 1) if gene in genes[side]])
        for gene in sorted(genes[0] | genes[1])
    }
    nodes = {gene[0]: parents[side].nodes[gene[0]] for gene, side in origin.items() if len(gene) == 1}
    offered = [parent.links() for parent in parents]
    links = _without_cycles({gene: offered[side][gene] for gene, side in origin.items() if len(gene) == 2})
    repairs = _repairs(nodes, links)
    inherited = {g: side for g, side in origin.items() if len(g) == 1 or (g in links and g not in repairs)}
    return Graph.of(nodes, links | repairs), inherited


def repaired(graph: Graph) -> Graph:
    """A graph from outside, with what the operators rely on: no cycle, and every node on a path."""
    links = _without_cycles(graph.links())
    return Graph.of(graph.nodes, links | _repairs(graph.nodes, links))


def _without_cycles(links: dict[Pair, bool]) -> dict[Pair, bool]:
    """Of each cycle, a disabled connection goes first, then the one with the highest-numbered end."""
    kept: dict[Pair, bool] = {}
    for start, end in sorted(links, key=lambda pair: (not links[pair], pair[1], pair[0])):
        if start not in _reachable(end, kept):
            kept[start, end] = links[start, end]
    return kept


def _reachable(node: int, pairs: Iterable[Pair]) -> set[int]:
    seen, frontier = {node}, {node}
    while frontier := {b for a, b in pairs if a in frontier} - seen:
        seen |= frontier
    return seen


def _repairs(nodes: Iterable[int], links: dict[Pair, bool]) -> dict[Pair, bool]:
    fed = {b for (_, b), on in links.items() if on} | {INPUT}
    feeding = {a for (a, _), on in links.items() if on} | {OUTPUT}
    inlets = {(INPUT, node): True for node in nodes if node not in fed}
    return inlets | {(node, OUTPUT): True for node in nodes if node not in feeding}


def distance(a: Graph, b: Graph) -> float:
    genes_a, genes_b = a.genes(), b.genes()
    shared = len(genes_a & genes_b)
    return 1 - (shared / len(genes_a) + shared / len(genes_b)) / 2
