"""A training step on Cora against PyTorch Geometric's, and the memory that a large graph takes.

Both train two ResGatedGraphConv layers with ReLU and a linear layer with Adam, on one thread. The peer needs
an environment of its own: `pip install torch==2.13.0 torch_geometric`.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np

from app.supervision.supervisor import SLOT_ENVIRONMENT
from benchmarks.support.harness import print_table
from tests.support.shared import SHARED

ROUNDS = 5


def trainer(path: Path, width: int, *, sparse: bool = True) -> Callable[[int], None]:
    """A function that takes so many steps on a worker's training path."""
    from app.datasets.options import Options
    from app.datasets.splits import split
    from app.evolution.state import Optimizer
    from app.kinds import uploads
    from app.kinds.graph.pipeline import GraphPipeline
    from app.search.config import JobConfig
    from tests.support.networks import DEFAULTS, TYPES, chain
    from workers.networks import runtime
    from workers.networks.assembly import assemble
    from workers.networks.program import Recipe, program_for

    runtime.configure()
    data, _ = uploads.read(path, Options())
    pipeline = GraphPipeline(data, split(data, 0), DEFAULTS)
    module = "ResGatedGraphConv", {"out_channels": width, "activation": "relu", "dropout_flag": False}
    model = assemble(pipeline, chain(module, module), JobConfig(metric="accuracy"), TYPES).model
    feed = pipeline.feed({})
    if not sparse:
        feed.sparse_x = None
    adam = Optimizer(class_name="Adam", config={"beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-8})
    program = program_for(model, feed, Recipe(adam, seed=0, loss=pipeline.target.loss))

    def train(steps: int) -> None:
        losses = program.train(np.tile(pipeline.splits.train, (steps, 1)), np.full(steps, 0.01), 0)
        assert np.isfinite(losses).all()

    return train


def step_milliseconds(path: Path, width: int, steps: int) -> list[float]:
    """With Cora's features recognised as sparse, as in a job, and with them kept dense."""
    results = []
    for sparse in (True, False):
        train, seconds = trainer(path, width, sparse=sparse), []
        for _ in range(ROUNDS + 1):
            started = time.process_time()
            train(steps)
            seconds.append(time.process_time() - started)
        results.append(1000 * median(seconds[1:]) / steps)
    return results


def peak_gigabytes(edges: int, width: int) -> float:
    rng, nodes = np.random.default_rng(0), edges // 10
    with tempfile.TemporaryDirectory() as folder:
        x, y = rng.standard_normal((nodes, width), "float32"), rng.integers(7, size=nodes)
        np.savez(path := Path(folder, "graph.npz"), x=x, y=y, edge_index=rng.integers(nodes, size=(2, edges)))
        trainer(path, width)(3)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def apart(function: Callable, *arguments: object):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="The Python of the environment with PyTorch Geometric.")
    parser.add_argument("--cora", type=Path, default=SHARED / "data/cora/cora.npz")
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--edges", type=int, default=1_000_000)
    arguments = parser.parse_args()
    os.environ.update(SLOT_ENVIRONMENT)
    sizes = arguments.cora, arguments.width, arguments.steps
    peer = [arguments.peer, Path(__file__).parent / "peers/pyg_step.py", *map(str, (*sizes, ROUNDS))]
    theirs = float(subprocess.run(peer, check=True, stdout=subprocess.PIPE).stdout)
    sparse, dense = apart(step_milliseconds, *sizes)
    times = {"PyTorch Geometric": theirs, "Neatwork": sparse, "Neatwork, features kept dense": dense}
    rows = [[name, f"{own:.1f}", f"{own / theirs:.2f}"] for name, own in times.items()]
    print_table(["A step on Cora", "CPU milliseconds", "Ratio"], rows)
    peak = apart(peak_gigabytes, arguments.edges, arguments.width)
    print(f"\nPeak memory with {arguments.edges:,} edges at width {arguments.width}: {peak:.2f} GB")
