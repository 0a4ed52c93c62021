"""Candidates per second on digits beside TFNE, and memory over a long job."""

import argparse
import time
from statistics import fmean

import psutil
from sklearn.datasets import load_digits

from benchmarks import holdout, peers
from benchmarks.harness import print_table, running
from benchmarks.peers import tfne_config
from tests.support.service import FINISHED, Service, until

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


def peak_megabytes(service: Service, candidates: int) -> tuple[float, float]:
    """Of any training slot, and of the API."""
    job_id, slot, api = submit(service, 9, {"candidates": candidates}), 0, 0
    while service.job(job_id)["status"] not in FINISHED:
        slot = max([slot, *map(_resident, service.slots("train"))])
        api = max(api, _resident(psutil.Process(service.process.pid)))
        time.sleep(0.5)
    assert service.job(job_id)["progress"]["evaluated"] == candidates
    return slot / 1e6, api / 1e6


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", type=int, default=2000, help="candidates in the long job; 0 skips it")
    given = parser.parse_args()
    with running() as service:
        service.wait(submit(service, 0, {"candidates": 4}))
        ours, theirs = [our_rate(service, seed) for seed in (1, 2, 3)], tfne_rate(service)
        rows = [
            ["Neatwork, candidates a second", ", ".join(f"{rate:.1f}" for rate in ours)],
            ["TFNE, candidates a second", f"{theirs:.2f}"],
            ["Ratio", f"{fmean(ours) / theirs:.1f}"],
        ]
        if given.memory:
            slot, api = peak_megabytes(service, given.memory)
            rows += [["Largest training slot, MB", f"{slot:.0f}"], ["API process, MB", f"{api:.0f}"]]
    print_table(["Measure", "Value"], rows)


if __name__ == "__main__":
    main()
