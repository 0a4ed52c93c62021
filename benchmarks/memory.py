"""The peak memory of the training slots and of the API over a long job on digits."""

import argparse
import time
from contextlib import suppress

import psutil

from benchmarks.support.harness import print_table, running
from benchmarks.throughput import submit
from tests.support.service import FINISHED, Service


def peaks(service: Service, job_id: str) -> tuple[dict[int, int], int]:
    """Resident bytes: of each process that was a training slot, and of the API."""
    slots, api = {}, 0
    while service.job(job_id)["status"] not in FINISHED:
        with suppress(psutil.NoSuchProcess):  # A slot is being replaced.
            for slot in service.slots("train"):
                slots[slot.pid] = max(slots.get(slot.pid, 0), slot.memory_info().rss)
        api = max(api, psutil.Process(service.process.pid).memory_info().rss)
        time.sleep(0.5)
    return slots, api


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=2000)
    candidates = parser.parse_args().candidates
    with running() as service:
        slots, api = peaks(service, job_id := submit(service, 9, {"candidates": candidates}))
        job = service.job(job_id)
    rows = [
        ["Candidates (failed)", f"{job['progress']['evaluated']} ({job['progress']['failed']})"],
        ["Seconds", f"{job['progress']['seconds']:.0f}"],
        ["Largest training slot, MB", f"{max(slots.values()) / 1e6:.0f}"],
        ["Slots replaced", len(slots) - service.workers],
        ["API process, MB", f"{api / 1e6:.0f}"],
    ]
    print_table(["Measure", "Value"], rows)
    raise SystemExit(job["error"] or job["progress"]["evaluated"] != candidates)
