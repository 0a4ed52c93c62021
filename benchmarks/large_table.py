"""How an upload's time and memory grow with the table."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.support.harness import print_table, running
from tests.support.service import Service

MEGABYTE = 2**20


def write_table(path: Path, rows: int) -> None:
    """Twenty columns: an identifier, numbers with gaps, categories, a timestamp, free text and a label."""
    rng = np.random.default_rng(0)
    columns = {"id": np.arange(rows).astype(str)}
    for n in range(12):
        columns[f"number_{n}"] = np.where(
            rng.random(rows) < 0.02, "", rng.normal(size=rows).round(5).astype(str)
        )
    for n in range(4):
        columns[f"category_{n}"] = rng.choice([f"level {level}" for level in range(3 + 10 * n)], rows)
    columns["seen"] = (np.datetime64("2020-01-01T00:00:00") + rng.integers(10**8, size=rows)).astype(str)
    columns["remark"] = np.strings.add("asked about order ", rng.integers(10**9, size=rows).astype(str))
    columns["label"] = rng.choice(["stayed", "left"], rows)
    with path.open("w") as file:
        file.write(",".join(columns) + "\n")
        file.writelines(
            ",".join(row) + "\n" for row in zip(*(each.tolist() for each in columns.values()), strict=True)
        )


def measure(service: Service, path: Path) -> tuple[int, float, float, float]:
    """Rows read, seconds, and the peak megabytes of the reader and of the API."""
    root = psutil.Process(service.process.pid)
    peaks = {"reader": 0, "api": 0}
    with ThreadPoolExecutor(1) as pool:
        start = time.perf_counter()
        upload = pool.submit(service.upload, path)
        while not upload.done():
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    role = "reader" if "app.kinds.reader" in process.cmdline() else "api"
                    peaks[role] = max(peaks[role], process.memory_info().rss)
            time.sleep(0.05)
        seconds = time.perf_counter() - start
    return upload.result()["rows"], seconds, peaks["reader"] / MEGABYTE, peaks["api"] / MEGABYTE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[30_000, 100_000, 300_000])
    results = []
    sizes = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, running(workers=0) as service:
        for size in sizes:
            write_table(path := Path(folder, "table.csv"), size)
            results.append((path.stat().st_size / MEGABYTE, *measure(service, path)))
    first_size, _, first_seconds, first_memory, _ = results[0]
    print_table(
        [
            "Rows",
            "File (MB)",
            "Seconds",
            "Reader's peak (MB)",
            "API's peak (MB)",
            "Growth: file, time, memory",
        ],
        [
            [
                *(f"{rows:,}", f"{size:.1f}", f"{seconds:.1f}", f"{memory:.0f}", f"{api:.0f}"),
                f"{size / first_size:.1f}, {seconds / first_seconds:.1f}, {memory / first_memory:.1f}",
            ]
            for size, rows, seconds, memory, api in results
        ],
    )
