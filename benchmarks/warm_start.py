"""A warm start in a third of the time against a fresh job, on the suite's tables.

The earlier job has two thirds of a table's training rows and 60 s. The others have them all, and are scored
on the suite's test rows, which the earlier job never saw.
"""

from statistics import geometric_mean

import pandas as pd

from benchmarks.support import runs, tables
from benchmarks.support.harness import print_table
from tests.support.service import Service

FULL, THIRD = 60, 20
CONTENDERS = {"fresh": FULL, "warm": THIRD, "fresh, short": THIRD}


def earlier_job(service: Service, name: str, seed: int) -> str:
    tables.write(name, service.home)
    rows = pd.read_csv(path := service.home / "train.csv", dtype=str, keep_default_na=False)
    rows[: len(rows) * 2 // 3].to_csv(path, index=False)
    upload = service.upload(path, **{field: tables.index()[name][field] for field in ("task", "target")})
    request = {"dataset": upload["id"], "metric": tables.metric(name), "seed": seed}
    return service.run(request | {"budget": {"seconds": FULL}})["id"]


def search(service: Service, contender: str, name: str, _: int, seed: int) -> dict:
    start = {"warm_start": earlier_job(service, name, seed)} if contender == "warm" else {}
    request = {"dataset": tables.upload(service, name), "metric": tables.metric(name), "seed": seed}
    run = runs.timed_job(service, request | start, CONTENDERS[contender])
    notes = service.call("GET", "/v1/jobs")["items"][0]["notes"]
    return run | {"weights": any("Weights were carried over" in note for note in notes)}


def main() -> None:
    parser = runs.parser(__doc__, list(CONTENDERS), list(tables.index()), [FULL], "docs/warm_start.jsonl")
    parser.set_defaults(seeds=[1])
    log = runs.complete(parser.parse_args(), search)
    log["error"] = list(map(tables.error, log["data"], log["test"]))
    errors = log.pivot_table("error", "data", "searcher").dropna()
    ratios = errors.div(errors["fresh"], axis=0).drop(columns="fresh")
    weights = log.groupby("data")["weights"].any()
    rows = [
        [name, "yes" * weights[name].item(), *map("{:.3f}".format, own)] for name, own in ratios.iterrows()
    ]
    means = ["Geometric mean", "", *(f"{geometric_mean(ratios[each]):.3f}" for each in ratios)]
    print_table(["Error, over a fresh job's in 60 s", "Weights", *ratios], [*rows, means])
