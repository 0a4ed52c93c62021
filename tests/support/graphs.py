"""Small graphs whose targets can be learnt only through their edges, and files that hold them."""

import zipfile

import numpy as np


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def followers(nodes=120, seed=0):
    """Each node has one incoming edge, and its class is the sign of that neighbour's first feature."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.choice([-1.0, 1.0], nodes), rng.normal(size=nodes)])
    sources = rng.permutation(nodes)
    return {"x": x, "edge_index": np.stack([sources, np.arange(nodes)]), "y": (x[sources, 0] > 0).astype(int)}


def follower_tables(nodes=120, seed=0):
    """The same with names for ids, words for the first feature and the target, and every tenth unlabelled."""
    graph = followers(nodes, seed)
    rows = [
        f"user {at},{'red' if sign > 0 else 'blue'},{noise:.3f},{('calm', 'angry')[y] if at % 10 else ''}"
        for at, ((sign, noise), y) in enumerate(zip(graph["x"], graph["y"], strict=True))
    ]
    edges = [f"user {source},user {target}" for source, target in graph["edge_index"].T]
    return {
        "nodes.csv": "\n".join(["id,team,age,mood", *rows]) + "\n",
        "edges.csv": "\n".join(["source,target", *edges]) + "\n",
    }


def ring(size, closed=True):
    """One direction of each edge of a ring, or of a path."""
    return [[at, (at + 1) % size] for at in range(size if closed else size - 1)]


def rings_and_paths(graphs=40):
    """TU files. Rings have the label 1 and paths -1; a graph's attribute is its number of nodes."""
    lines = {part: [] for part in ("A", "graph_indicator", "graph_labels", "graph_attributes", "node_labels")}
    for number in range(graphs):
        size, first = 3 + number // 2 % 5, len(lines["graph_indicator"]) + 1
        lines["A"] += [f"{first + source}, {first + target}" for source, target in ring(size, number % 2)]
        lines["graph_indicator"] += [number + 1] * size
        lines["node_labels"] += [5] + [9] * (size - 1)
        lines["graph_labels"].append(1 if number % 2 else -1)
        lines["graph_attributes"].append(size)
    return {f"RINGS/RINGS_{part}.txt": "".join(f"{line}\n" for line in own) for part, own in lines.items()}
