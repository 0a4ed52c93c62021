"""How long module operations take, over HTTP, while every training slot is busy."""

import argparse
from statistics import median, quantiles

from benchmarks.support.harness import ENDLESS, print_table, running, timed
from tests.support.operations import result, store
from tests.support.service import until


def milliseconds(service, op, modules, repeats):
    times = [1000 * timed(result, service, op, *modules) for _ in range(repeats)]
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
