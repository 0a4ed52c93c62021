"""The front of a search for accuracy and size, and its best member at a tenth of the winner's size."""

import argparse

from benchmarks.support import holdout
from benchmarks.support.harness import print_table, running


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="letter", choices=holdout.NAMES)
    parser.add_argument("--seconds", type=int, default=120)
    given = parser.parse_args()
    with running() as service:
        request = {"dataset": holdout.upload(service, given.data), "seed": 1, "minimize": "parameters"}
        job = service.run(request | {"budget": {"seconds": given.seconds}}, seconds=2 * given.seconds + 60)
        front = service.items(f"/v1/jobs/{job['id']}/pareto")
        print_table(["Parameters", "Validation"], [[c["parameters"], f"{c['fitness']:.3f}"] for c in front])
        results = {"The winner": job["result"]}
        if small := [member for member in front if member["parameters"] <= front[-1]["parameters"] / 10]:
            training = service.call("POST", f"/v1/jobs/{job['id']}/candidates/{small[-1]['id']}/train")
            results["A tenth of its size"] = service.wait(training["id"])["result"]
    print()
    rows = [[name, result["parameters"], f"{result['test']:.3f}"] for name, result in results.items()]
    print_table(["Trained in full", "Parameters", "Test"], rows)
