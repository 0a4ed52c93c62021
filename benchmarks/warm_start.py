"""A warm start in a third of the time against a fresh job.

The earlier job has the first two thirds of the training rows, and 60 s. The others have them all, and are
scored on test rows that the earlier job never saw. `--data` takes the sets of `accuracy` too.
"""

from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.support import holdout, runs, tables
from benchmarks.support.harness import print_table
from tests.support.service import Service

FULL, THIRD = 60, 20
CONTENDERS = {"fresh": FULL, "warm": THIRD, "fresh, short": THIRD}


def cut_to_two_thirds(path: Path) -> Path:
    if path.suffix == ".npz":
        np.savez(path, **{name: rows[: len(rows) * 2 // 3] for name, rows in np.load(path).items()})
    else:
        rows = pd.read_csv(path, dtype=str, keep_default_na=False)
        rows[: len(rows) * 2 // 3].to_csv(path, index=False)
    return path


def uploads(service: Service, name: str) -> tuple[str, str]:
    """The earlier rows; and all of them, with the test rows."""
    if name in holdout.NAMES:
        earlier = service.upload(cut_to_two_thirds(holdout.write(name, service.home)[0]))
        return earlier["id"], holdout.upload(service, name)
    tables.write(name, service.home)
    fields = {field: tables.index()[name][field] for field in ("task", "target")}
    earlier = service.upload(cut_to_two_thirds(service.home / "train.csv"), **fields)
    return earlier["id"], tables.upload(service, name)


def search(service: Service, contender: str, name: str, _: int, seed: int) -> dict:
    earlier, dataset = uploads(service, name)
    request = {"seed": seed} | ({} if name in holdout.NAMES else {"metric": tables.metric(name)})
    if contender == "warm":
        request["warm_start"] = service.run(request | {"dataset": earlier, "budget": {"seconds": FULL}})["id"]
    run = runs.timed_job(service, request | {"dataset": dataset}, CONTENDERS[contender])
    notes = service.call("GET", "/v1/jobs")["items"][0]["notes"]
    return run | {"weights": any("Weights were carried over" in note for note in notes)}


def error(name: str, score: float) -> float:
    return 1 - score if name in holdout.NAMES else tables.error(name, score)


def main() -> None:
    parser = runs.parser(__doc__, list(CONTENDERS), list(tables.index()), [FULL], "docs/warm_start.jsonl")
    parser.set_defaults(seeds=[1])
    log = runs.complete(given := parser.parse_args(), search)
    log = log[log["data"].isin(given.data) & log["seed"].isin(given.seeds)]
    errors = log.assign(error=list(map(error, log["data"], log["test"]))).pivot_table(
        "error", "data", "searcher"
    )
    ratios = errors.div(errors["fresh"], axis=0).drop(columns="fresh")
    weights = log.groupby("data")["weights"].any()
    rows = [
        [name, "yes" * weights[name].item(), *map("{:.3f}".format, own)] for name, own in ratios.iterrows()
    ]
    means = ["Geometric mean", "", *(f"{geometric_mean(ratios[each]):.3f}" for each in ratios)]
    print_table(["Error, over a fresh job's in 60 s", "Weights", *ratios], [*rows, means])
