"""Candidates per second on digits beside TFNE."""

import argparse
import time
from statistics import fmean

from sklearn.datasets import load_digits

from benchmarks import peers
from benchmarks.peers import tfne_config
from benchmarks.support import holdout
from benchmarks.support.harness import print_table, running
from tests.support.service import Service, until

CONFIG = tfne_config.text(10, units=(16, 128))
CANDIDATES = 80


def submit(service: Service, seed: int, budget: dict) -> str:
    return service.submit({"dataset": "digits", "seed": seed, "tfne_config": CONFIG, "budget": budget})


def our_rate(service: Service, seed: int) -> float:
    """A new seed means a new split, so no trace is left over from an earlier job."""
    posted = time.monotonic()
    job_id = submit(service, seed, {"generations": 2})
    until(lambda: service.job(job_id)["progress"]["evaluated"] == CANDIDATES)
    rate = CANDIDATES / (time.monotonic() - posted)
    assert service.wait(job_id)["progress"]["failed"] == 0
    return rate


def tfne_rate(service: Service) -> float:
    holdout.save_arrays(*load_digits(return_X_y=True), path := service.home / "digits.npz", seed=1)
    run = peers.run("TFNE", path, seed=1, candidates=CANDIDATES, config=CONFIG)
    return run["trials"] / run["seconds"]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with running() as service:
        service.wait(submit(service, 0, {"candidates": 4}))
        ours, theirs = [our_rate(service, seed) for seed in (1, 2, 3)], tfne_rate(service)
        rows = [
            ["Neatwork, candidates a second", ", ".join(f"{rate:.1f}" for rate in ours)],
            ["TFNE, candidates a second", f"{theirs:.2f}"],
            ["Ratio", f"{fmean(ours) / theirs:.1f}"],
        ]
    print_table(["Measure", "Value"], rows)
