"""Whether NeuraLogic reads our rules and, given our weights, computes our outputs.

The peer needs Java and an environment of its own: `pip install neuralogic==0.7.21`.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import keras
import numpy as np

from app.modules import standalone
from app.modules.graph_layers import TRANSFORMATIONS
from app.modules.res_gated_graph_conv import ResGatedGraphConv
from benchmarks.support.harness import print_table

TOLERANCE = 1e-5
EDGES = [[0, 1], [2, 1], [3, 1], [1, 2], [2, 2], [1, 3]]
POSITIVE_ONLY = ("sqrt", "log", "inverse")
# Not max and min: NeuraLogic picks one whole message, and we, like PyTorch Geometric, go element by element.
SETTINGS = [
    *(("sigmoid", name, "sum") for name in TRANSFORMATIONS),
    ("tanh", "relu", "avg"),
    ("softmax", "identity", "avg"),
    ("sigmoid", "identity", "count"),
]


def our_case(gate: str, activation: str, aggregation: str, edge_name: str, rng: np.random.Generator) -> dict:
    module, low = ResGatedGraphConv({}), 0.1 if activation in POSITIVE_ONLY else -1
    functions = {"gating_activation": gate, "activation": activation, "aggregation": aggregation}
    params = {"out_channels": 4, "dropout_flag": False, **functions}
    x, (w1, w2, w3, w4) = rng.uniform(low, 1, (4, 3)), rng.uniform(low, 1, (4, 4, 3))
    model = standalone.build(module, params, (3,), with_edges=True)
    model.set_weights([np.concatenate([w1, w2, w3, w4]).T])
    return {
        "rules": module.rules(params, 3, "h1", "h0", edge_name),
        "weights": [each.tolist() for each in (w3, w4, w1, w2)],
        "x": x.tolist(),
        "edges": EDGES,
        "edge_name": edge_name,
        "outputs": keras.ops.convert_to_numpy(model([x, np.array(EDGES)])).tolist(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="The Python of the environment with NeuraLogic.")
    peer, rng = parser.parse_args().peer, np.random.default_rng(0)
    cases = [our_case(*each, ("_edge", "edge")[at % 2], rng) for at, each in enumerate(SETTINGS)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases.json").write_text(json.dumps(cases))
        subprocess.run(
            [peer, Path(__file__).resolve().parent / "peers/neuralogic_run.py"], cwd=folder, check=True
        )
        answers = json.loads(Path(folder, "answers.json").read_text())
    gaps = [
        own if isinstance(own, str) else np.abs(np.reshape(own, (4, 4)) - case["outputs"]).max()
        for case, own in zip(cases, answers, strict=True)
    ]
    rows = [
        [*each, gap if isinstance(gap, str) else f"{gap:.1e}"]
        for each, gap in zip(SETTINGS, gaps, strict=True)
    ]
    print_table(["Gate", "Activation", "Aggregation", "Largest difference"], rows)
    raise SystemExit(not all(not isinstance(gap, str) and gap < TOLERANCE for gap in gaps))
