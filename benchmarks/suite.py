"""Neatwork and AutoGluon side by side on twelve tables, one run at a time."""

from collections.abc import Callable

import pandas as pd
from scipy.stats import gmean

from benchmarks import peers
from benchmarks.support import lab, runs, tables
from benchmarks.support.harness import print_table
from tests.support.service import Service

PEER = "AutoGluon"
SETTINGS = {
    "Neatwork": {},
    "Networks only": {"modules": {"DenseBlock": {}}},
    "Random search": {"strategy": "random"},
}


def search(service: Service, searcher: str, name: str, seconds: int, seed: int) -> dict:
    if searcher == PEER:
        tables.write(name, service.home)
        return peers.run(PEER, service.home, seconds=seconds, metric=tables.metric(name), cores=lab.CORES)
    request = {"dataset": tables.upload(service, name), "seed": seed, "metric": tables.metric(name)}
    return runs.timed_job(service, request | SETTINGS[searcher], seconds)


def show(done: pd.DataFrame, against: tuple[str, int]) -> None:
    """Each column's errors are geometric means over its seeds, divided by those of `against`."""
    done = done.assign(error=list(map(tables.error, done.data, done.test)))
    errors = done.pivot_table("error", "data", ["searcher", "budget"], gmean)
    ratios = errors.drop(columns=[against]).div(errors[against], axis=0)
    overruns = (done.seconds / done.budget).groupby([done.searcher, done.budget]).max()

    def summary(title: str, measure: Callable[[pd.Series], str]) -> list[str]:
        return [title, "", *(measure(ratios[column].dropna()) for column in ratios)]

    rows = [
        [name, f"{errors[against][name]:.5g}", *("" if pd.isna(ratio) else f"{ratio:.3f}" for ratio in own)]
        for name, own in ratios.iterrows()
    ]
    rows.append(summary("Geometric mean", lambda own: f"{gmean(own):.3f}"))
    rows.append(summary("Ahead on", lambda own: f"{(own < 1).sum()} of {len(own)}"))
    rows.append(["Most of the budget used", *(f"{overruns[each]:.0%}" for each in (against, *ratios))])
    print_table(["Data", *(f"{searcher}, {budget} s" for searcher, budget in (against, *ratios))], rows)


def main() -> None:
    parser = runs.parser(__doc__, [PEER, *SETTINGS], list(tables.index()), [60], log="suite.jsonl")
    parser.add_argument("--against", nargs=2, default=[PEER, "60"], metavar=("SEARCHER", "SECONDS"))
    parser.set_defaults(searchers=[PEER, "Neatwork"], seeds=[1])
    given = parser.parse_args()
    done, against = runs.complete(given, search), (given.against[0], int(given.against[1]))
    if not ((done.searcher == against[0]) & (done.budget == against[1])).any():
        parser.exit(message=f"The log has no run of {against[0]} for {against[1]} s to compare with.\n")
    show(done[done.data.isin(given.data)], against)
