"""Evolution against random search, on the robot arm that examples/robot_arm.py trains with its own loop.

Each job's winner is trained again from other weights, and scored on targets that the search never used.
"""

import argparse
import json
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import keras
import pandas as pd

import neatwork
from benchmarks.support.harness import print_table, running
from examples import robot_arm
from tests.support.service import KEY

STRATEGIES = ["adaptive", "classic", "random"]
RETRAININGS = 3


def miss_when_retrained(best: neatwork.Candidate, seed: int) -> float:
    model = best.model()
    keras.utils.set_random_seed(seed)
    (copy := keras.models.clone_model(model)).compile(model.optimizer)
    robot_arm.train(copy)
    return float(robot_arm.miss(copy, robot_arm.targets(1000, seed=2)))


def search(strategy: str, seed: int, candidates: int) -> dict:
    with running(1) as service, neatwork.Client(service.url, KEY, progress=False) as client:
        settings = robot_arm.SETTINGS | {"strategy": strategy, "seed": seed, "candidates": candidates}
        best = client.evolve(robot_arm.score, **settings)
        misses = [miss_when_retrained(best, each) for each in range(RETRAININGS)]
        return {"searched": -best.fitness, "retrained": geometric_mean(misses), "parameters": best.parameters}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategies", nargs="+", default=STRATEGIES, choices=STRATEGIES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--candidates", type=int, default=100)
    parser.add_argument("--log", type=Path, default=Path("docs/external.jsonl"), help="not run again")
    given = parser.parse_args()
    runs = [json.loads(line) for line in given.log.read_text().splitlines()] if given.log.exists() else []
    for seed, strategy in product(given.seeds, given.strategies):
        key = {"strategy": strategy, "seed": seed, "candidates": given.candidates}
        if not any(key.items() <= run.items() for run in runs):
            runs.append(key | search(**key))
            with given.log.open("a") as log:
                print(json.dumps(runs[-1]), file=log)
    rows = [
        [
            strategy,
            *(f"{geometric_mean(own[name]):.2f}" for name in ("searched", "retrained")),
            ", ".join(f"{each:.2f}" for each in own.sort_values("seed")["retrained"]),
        ]
        for strategy, own in pd.DataFrame(runs).query("candidates == @given.candidates").groupby("strategy")
    ]
    print_table(["Miss in cm", "In the search", "Trained again", "By seed"], rows)
