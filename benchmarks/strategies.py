"""Evolution against random search, and against the first generation's best design on the whole budget."""

import pandas as pd

from benchmarks.support import runs
from benchmarks.support.harness import print_table

SEARCHERS = [*runs.STRATEGIES, runs.FIRST_DESIGN]


def cell(scores: pd.Series) -> str:
    return f"{scores.mean():.4f} ({', '.join(f'{score:.3f}' for score in scores)})"


def main() -> None:
    given = runs.parser(__doc__, SEARCHERS, ["letter", "phoneme", "california_housing"], [120]).parse_args()
    done = runs.complete(given, runs.on_holdout).sort_values("seed")
    done = done[done.data.isin(given.data) & done.budget.isin(given.seconds) & done.seed.isin(given.seeds)]
    rows = [
        [name, budget, *(cell(group.test[group.searcher == searcher]) for searcher in given.searchers)]
        for (name, budget), group in done.groupby(["data", "budget"])
    ]
    print_table(["Data", "Budget, s", *given.searchers], rows)
