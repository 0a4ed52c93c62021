"""Evolution against random search, and against the first generation's best design on the whole budget."""

import argparse
from statistics import fmean

from benchmarks import holdout
from benchmarks.harness import print_table, running
from tests.support.service import Service


def compare(service: Service, dataset: str, seconds: int, seed: int) -> list[float]:
    def search(**settings: object) -> float:
        request = {"dataset": dataset, "seed": seed, "budget": {"seconds": seconds}} | settings
        return service.run(request, seconds=2 * seconds + 60)["result"]["test"]

    return [search(), search(strategy="random"), search(budget={"seconds": seconds, "generations": 1})]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["letter", "phoneme", "california_housing"])
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    given = parser.parse_args()

    def row(service: Service, name: str) -> list[str]:
        scores = [compare(service, holdout.upload(service, name), given.seconds, s) for s in given.seeds]
        return [name, *(f"{fmean(own):.3f}" for own in zip(*scores, strict=True))]

    with running() as service:
        rows = [row(service, name) for name in given.data]
    print_table(["Data", "Evolution", "Random search", "First generation only"], rows)


if __name__ == "__main__":
    main()
