"""How long module operations take, over HTTP, while every training slot is busy."""

import argparse
import time
from statistics import median, quantiles

from benchmarks.harness import print_table, running
from tests.support.operations import result, store
from tests.support.service import until

ENDLESS = {
    "dataset": "digits",
    "strategy": "classic",
    "training": {"epochs": 100_000},
    "budget": {"generations": 1},
}


def milliseconds(service, op, modules, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result(service, op, *modules)
        times.append(1000 * (time.perf_counter() - started))
    return [repeats, round(median(times)), round(quantiles(times, n=20, method="inclusive")[-1])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--modules", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--clustered", action="store_true", help="use PostgreSQL and Redis")
    options = parser.parse_args()

    with running(options.workers, clustered=options.clustered) as service:
        dense, conv = (
            [store(service, name, seed=seed) for seed in range(options.modules)]
            for name in ("DenseDropout", "Conv2DMaxPool2DDropout")
        )
        candidates = f"/v1/jobs/{service.submit(ENDLESS)}/candidates"

        def busy():
            return len(service.items(candidates, status="running")) == options.workers

        until(busy)
        rows = [
            ["mutate", *milliseconds(service, "mutate", dense[:1], options.repeats)],
            ["crossover", *milliseconds(service, "crossover", dense[:2], options.repeats)],
            [f"distance, {options.modules} dense modules", *milliseconds(service, "distance", dense, 5)],
            [f"distance, {options.modules} conv modules", *milliseconds(service, "distance", conv, 5)],
        ]
        assert busy(), "A training slot fell idle, so these are not the times of a busy service."
    print_table(["Operation", "Requests", "Median (ms)", "95th percentile (ms)"], rows)


if __name__ == "__main__":
    main()
