"""Batch prediction of a million rows: its time and memory, and what it does to one-row predictions."""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.support import big_table
from benchmarks.support.harness import print_table, running, timed
from tests.support.service import Service

SECONDS_BETWEEN_REQUESTS = 0.1
IDLE_REQUESTS = 100


def trained(service: Service, folder: Path, classes: int, seconds: float) -> tuple[str, dict[str, object]]:
    """The job's path, and one input. Many classes are bands of one column."""
    frame = big_table.piece(0, 20_000)
    if classes > 2:
        frame["y"] = "band " + pd.qcut(frame["measure_0"], classes, labels=False).astype(str)
    frame.to_csv(folder / "train.csv", index=False)
    dataset = service.upload(folder / "train.csv", split="random", task="classification")
    job = service.run({"dataset": dataset["id"], "budget": {"seconds": seconds}}, seconds=1200)
    assert job["status"] == "succeeded", job["error"]
    return f"/v1/jobs/{job['id']}", dataset["preview"][0]


def megabytes(processes: list[psutil.Process]) -> float:
    with suppress(psutil.Error):
        return max((each.memory_info().rss for each in processes), default=0) / 2**20
    return 0


def watched(service: Service, work: Callable[[], object], one_row: Callable[[], float]) -> list[object]:
    """The work's seconds, the peak memory of a training slot and of its reader, and the latencies."""
    latencies, slot, reader = [], 0.0, 0.0
    with ThreadPoolExecutor(1) as pool:
        seconds = pool.submit(timed, work)
        while not seconds.done():
            latencies.append(one_row())
            with suppress(psutil.Error):
                slots = service.slots("train")
                slot = max(slot, megabytes(slots))
                reader = max(reader, megabytes([child for each in slots for child in each.children()]))
            time.sleep(SECONDS_BETWEEN_REQUESTS)
    return [seconds.result(), slot, reader, latencies]


def measure(service: Service, folder: Path, options: argparse.Namespace) -> None:
    job, row = trained(service, folder, options.classes, options.seconds)
    big_table.write(path := folder / f"new.{options.format}", options.rows)
    batch = {}

    def one_row() -> float:
        return timed(service.call, "POST", f"{job}/predict", json={"inputs": [row]})

    def predict() -> None:
        with path.open("rb") as file:
            batch.update(service.call("POST", f"{job}/batches", files={"file": file}))
        while batch["status"] in ("queued", "running"):
            batch.update(service.call("GET", f"/v1/batches/{batch['id']}", params={"wait": 10}))
        assert batch["answers"] == options.rows, batch["error"]

    def download(format: str) -> None:
        route = f"/v1/batches/{batch['id']}/answers?format={format}"
        with service.http.stream("GET", route, timeout=1200) as reply:
            assert sum(map(len, reply.raise_for_status().iter_raw())) > options.rows

    one_row()
    idle = np.median([time.sleep(SECONDS_BETWEEN_REQUESTS) or one_row() for _ in range(IDLE_REQUESTS)])
    steps = {"Upload and predict": predict}
    steps |= {f"Download {each}": lambda each=each: download(each) for each in ("csv", "parquet")}
    rows = []
    for name, work in steps.items():
        seconds, slot, reader, latencies = watched(service, work, one_row)
        ratios = np.percentile(latencies, (50, 95)) / idle
        rows.append([name, f"{seconds:.1f}", f"{slot:.0f}", f"{reader:.0f}", *(f"{x:.1f}" for x in ratios)])
    print(f"{options.rows:,} rows, {options.classes:,} classes. One row, idle: {1000 * idle:.0f} ms")
    print_table(["Step", "Seconds", "Slot (MB)", "Its reader (MB)", "One row / idle, median", "95%"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--classes", type=int, default=2)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    parser.add_argument("--seconds", type=float, default=20, help="of the search that makes the model")
    options = parser.parse_args()
    with running(1) as service, tempfile.TemporaryDirectory() as folder:
        measure(service, Path(folder), options)
