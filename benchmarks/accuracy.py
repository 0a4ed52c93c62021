"""Test scores of Neatwork and its peers on equal budgets, one run at a time: a table and a plot."""

import argparse
import json
import time
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from benchmarks import holdout, peers
from benchmarks.harness import print_table, running
from benchmarks.peers import tfne_config
from tests.support.service import Service

SEARCHERS = ["Neatwork", *peers.SCRIPTS]
STYLES = dict(
    zip(SEARCHERS, [("#0072b2", "o"), ("#e69f00", "s"), ("#d55e00", "^"), ("#009e73", "D")], strict=True)
)


def search(service: Service, searcher: str, name: str, seconds: int, seed: int) -> dict:
    if searcher != "Neatwork":
        shape = holdout.arrays(name, path := service.home / "peer.npz", seed)
        return peers.run(searcher, path, seconds=seconds, seed=seed, config=tfne_config.text(**shape))
    request = {"dataset": holdout.upload(service, name), "seed": seed, "budget": {"seconds": seconds}}
    posted = time.monotonic()
    job = service.run(request, seconds=2 * seconds + 60)
    took = time.monotonic() - posted
    return {"test": job["result"]["test"], "trials": job["progress"]["evaluated"], "seconds": took}


def show(runs: pd.DataFrame) -> None:
    def cell(own: pd.DataFrame) -> str:
        return f"{own.test.mean():.3f} ({len(own)} x {own.seconds.mean():.0f} s)" if len(own) else ""

    rows = [
        [name, budget, *(cell(group[group.searcher == searcher]) for searcher in SEARCHERS)]
        for (name, budget), group in runs.groupby(["data", "budget"])
    ]
    print_table(["Data", "Budget, s", *SEARCHERS], rows)


def plot(runs: pd.DataFrame, path: Path) -> None:
    figure, axes = plt.subplots(2, 3, figsize=(11, 6), layout="constrained")
    lines = {}
    for axis, name in zip(axes.flat, holdout.NAMES, strict=True):
        for searcher, own in runs[runs.data == name].groupby("searcher"):
            means, (colour, marker) = own.groupby("budget")[["seconds", "test"]].mean(), STYLES[searcher]
            [lines[searcher]] = axis.plot(means.seconds, means.test, color=colour, marker=marker)
        axis.set(title=name, xlabel="Wall time, s", ylabel="Test score", xlim=(0, None))
        axis.grid(alpha=0.3)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=4)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="*", default=holdout.NAMES[:-1], choices=holdout.NAMES)
    parser.add_argument("--searchers", nargs="+", default=SEARCHERS, choices=SEARCHERS)
    parser.add_argument("--seconds", nargs="+", type=int, default=[30, 120])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument(
        "--log", type=Path, default=Path("accuracy.jsonl"), help="runs in it are not repeated"
    )
    parser.add_argument("--plot", type=Path, default=Path("accuracy.png"))
    given = parser.parse_args()
    runs = [json.loads(line) for line in given.log.read_text().splitlines()] if given.log.exists() else []
    with running() as service, given.log.open("a") as log:
        for seed, name, seconds, searcher in product(given.seeds, given.data, given.seconds, given.searchers):
            key = {"searcher": searcher, "data": name, "budget": seconds, "seed": seed}
            if not any(key.items() <= run.items() for run in runs):
                runs.append(key | search(service, searcher, name, seconds, seed))
                print(json.dumps(runs[-1]), file=log, flush=True)
    show(pd.DataFrame(runs))
    plot(pd.DataFrame(runs), given.plot)


if __name__ == "__main__":
    main()
