"""Test accuracy on Cora, MUTAG and PROTEINS, through HTTP with no settings but the budget and the seed.

Cora keeps its standard split, and only its 140 training nodes are learnt from. For the other two, each seed
draws another stratified fifth of the graphs for testing.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.support.harness import print_table, running
from tests.support.service import Service
from tests.support.shared import SHARED

TARGETS = {"cora": 0.80, "MUTAG": 0.85, "PROTEINS": 0.74}


def upload(service: Service, folder: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        path = next(folder.glob("*.npz"), None) or shutil.make_archive(f"{scratch}/graphs", "zip", folder)
        return service.upload(path)["id"]


def rows(service: Service, arguments: argparse.Namespace) -> Iterator[list[object]]:
    for name in arguments.datasets:
        request = {
            "dataset": upload(service, arguments.data / name),
            "budget": {"seconds": arguments.seconds},
        }
        jobs = [service.run(request | {"seed": seed}, arguments.seconds + 300) for seed in arguments.seeds]
        if failed := [job for job in jobs if job["status"] != "succeeded"]:
            raise SystemExit(f"A job on {name} did not succeed: {failed[0]}")
        scores = [job["result"]["test"] for job in jobs]
        candidates = [f"{job['progress']['evaluated']} ({job['progress']['failed']})" for job in jobs]
        each = ", ".join(f"{score:.3f}" for score in scores)
        yield [name, f"{mean(scores):.3f}", TARGETS[name], each, ", ".join(candidates)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--data", type=Path, default=SHARED / "data", help="It has a folder for each data set."
    )
    arguments = parser.parse_args()
    with running(arguments.workers) as service:
        print_table(["Data", "Mean", "Target", "By seed", "Candidates (failed)"], rows(service, arguments))
