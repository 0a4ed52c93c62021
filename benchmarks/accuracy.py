"""Test scores of Neatwork and its peers on equal budgets, one run at a time: a table and a plot."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from benchmarks.support import holdout, runs
from benchmarks.support.harness import print_table

SEARCHERS = ["Neatwork", "TFNE", "AutoKeras", "KerasTuner"]
STYLES = dict(
    zip(SEARCHERS, [("#0072b2", "o"), ("#e69f00", "s"), ("#d55e00", "^"), ("#009e73", "D")], strict=True)
)


def show(done: pd.DataFrame) -> None:
    def cell(own: pd.DataFrame) -> str:
        return f"{own.test.mean():.4f} ({len(own)} x {own.seconds.mean():.0f} s)" if len(own) else ""

    def busy(group: pd.DataFrame) -> str:
        return f"{group.busy.mean():.0%}" if "busy" in group and group.busy.notna().any() else ""

    rows = [
        [name, budget, *(cell(group[group.searcher == searcher]) for searcher in SEARCHERS), busy(group)]
        for (name, budget), group in done.groupby(["data", "budget"])
    ]
    print_table(["Data", "Budget, s", *SEARCHERS, "Cores busy under Neatwork"], rows)


def plot(done: pd.DataFrame, path: Path) -> None:
    figure, axes = plt.subplots(2, 3, figsize=(11, 6), layout="constrained")
    lines = {}
    for axis, name in zip(axes.flat, holdout.NAMES, strict=True):
        for searcher, own in done[done.data == name].groupby("searcher"):
            means, (colour, marker) = own.groupby("budget")[["seconds", "test"]].mean(), STYLES[searcher]
            [lines[searcher]] = axis.plot(means.seconds, means.test, color=colour, marker=marker)
        axis.set(title=name, xlabel="Wall time, s", ylabel="Test score", xlim=(0, None))
        axis.grid(alpha=0.3)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=4)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = runs.parser(__doc__, SEARCHERS, holdout.NAMES[:-1], [30, 120])
    parser.add_argument("--plot", type=Path, default=Path("accuracy.png"))
    parser.set_defaults(searchers=["Neatwork"])
    given = parser.parse_args()
    done = runs.complete(given, runs.on_holdout)
    show(done := done[done.searcher.isin(SEARCHERS)])
    plot(done, given.plot)
