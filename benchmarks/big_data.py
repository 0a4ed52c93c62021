"""Memory, time and score of large uploads and their jobs, under a cap on each process's memory."""

import argparse
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.support import big_table
from benchmarks.support.harness import print_table, running
from tests.support.service import Service

MEGABYTE = 10**6
CAPS = {"reader": 1500, "train": 2000}
FEATURES = 1000
UNTIMED = {"candidates": 4}


def write_learnable_array(path: Path, rows: int) -> None:
    """The class follows a few of the features, and a product of two."""
    x = np.random.default_rng(0).integers(0, 256, (rows, FEATURES), "uint8")
    own = x[:, :12] / 64 - 2
    np.savez(path, x=x, y=(own[:, 2:].mean(1) + own[:, 0] * own[:, 1] / 3 > 0).astype("uint8"))


def role_of(process: psutil.Process) -> str:
    command = process.cmdline()
    return "reader" if "app.kinds.reader" in command else "train" if "train" in command else "others"


def peak_of(process: psutil.Process) -> float:
    """The kernel's record of the most that was resident, mapped files included."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / MEGABYTE if found else 0


@contextmanager
def capped(service: Service) -> Iterator[tuple[Counter[str], set[int]]]:
    """The peak megabytes of each role; and the processes that passed their cap, which are killed."""
    peaks, killed, done = Counter[str](), set[int](), threading.Event()

    def watch() -> None:
        root = psutil.Process(service.process.pid)
        while not done.wait(0.2):
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error, OSError):
                    role, peak = role_of(process), peak_of(process)
                    peaks[role] = max(peaks[role], round(peak))
                    if peak > CAPS.get(role, peak):
                        killed.add(process.pid)
                        process.kill()

    (thread := threading.Thread(target=watch)).start()
    try:
        yield peaks, killed
    finally:
        done.set()
        thread.join()


def timed_job(service: Service, dataset: str, budget: dict[str, float]) -> tuple[float, dict[str, Any]]:
    started = time.perf_counter()
    job = service.run({"dataset": dataset, "budget": budget, "seed": 0}, seconds=7200)
    assert job["status"] == "succeeded", job["error"]
    return time.perf_counter() - started, job


def measure(path: Path, seconds: float, untimed: bool) -> dict[str, object]:
    with running() as service, capped(service) as (peaks, killed):
        service.http.timeout, started = 1800, time.perf_counter()
        dataset = service.upload(path)
        found = {
            "File": f"{dataset['rows']:,} rows, {path.stat().st_size / MEGABYTE:,.0f} MB {path.suffix}",
            "Upload (s)": f"{time.perf_counter() - started:.1f}",
        }
        took, job = timed_job(service, dataset["id"], {"seconds": seconds})
        found |= {
            f"Job of {seconds:g} s": f"{took:.0f}",
            "Candidates; failed": "{evaluated}; {failed}".format(**job["progress"]),
            "Test accuracy": f"{job['result']['test_metrics']['accuracy']:.4f}",
        }
        if untimed:
            found["Untimed job (s)"] = f"{timed_job(service, dataset['id'], UNTIMED)[0]:.0f}"
    memory = {f"Peak MB: {role}": f"{peaks[role]:,}" for role in (*CAPS, "others")}
    return found | memory | {"Killed": len(killed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument(
        "--format", choices=["csv", "parquet", "npz"], default="csv", help="npz: 1,000 bytes a row"
    )
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--untimed", action="store_true", help=f"also run a job with the budget {UNTIMED}")
    options, results = parser.parse_args(), []
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"data.{options.format}")
            (write_learnable_array if options.format == "npz" else big_table.write)(path, rows)
            results.append(measure(path, options.seconds, options.untimed))
        print(results[-1], file=sys.stderr, flush=True)
    print_table(list(results[0]), [list(each.values()) for each in results])
