"""How an upload's time and memory grow with its rows."""

import argparse
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from numpy.lib import format as npy

from benchmarks.support import big_table
from benchmarks.support.big_table import PIECE
from benchmarks.support.harness import print_table, running
from tests.support.service import Service

MEGABYTE = 2**20
BYTES_IN_A_ROW = 400


def write_wordy(path: Path, rows: int) -> None:
    """Columns whose values seldom repeat: an id, a customer, a timestamp, an amount, a remark; 12 classes."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("order,customer,seen,amount,remark,label\n")
        for start in range(0, rows, PIECE):
            keys, customers, seconds, cents = rng.integers(10**9, size=(4, min(PIECE, rows - start))).tolist()
            file.writelines(
                f"{key:08x}{start + at:08x},C{customer % (rows // 10)},"
                f"{np.datetime64('2000-01-01T00:00:00') + second},${cent / 100},"
                f"asked about order {key},kind {cent % 12}\n"
                for at, (key, customer, second, cent) in enumerate(
                    zip(keys, customers, seconds, cents, strict=True)
                )
            )


def write_bytes(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("x.npy", "w", force_zip64=True) as x:
            npy.write_array_header_1_0(
                x, {"descr": "|u1", "fortran_order": False, "shape": (rows, BYTES_IN_A_ROW)}
            )
            for start in range(0, rows, PIECE):
                x.write(rng.bytes(min(PIECE, rows - start) * BYTES_IN_A_ROW))
        with archive.open("y.npy", "w") as y:
            np.save(y, rng.integers(2, size=rows))


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "table.csv": big_table.write,
    "table.parquet": big_table.write,
    "wordy.csv": write_wordy,
    "bytes.npz": write_bytes,
}


@dataclass
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0
    reader_megabytes: float = 0
    api_megabytes: float = 0


def measure(service: Service, path: Path) -> Cost:
    """The CPU seconds are the reader's, and the megabytes are peaks of resident memory."""
    api, cost, start = psutil.Process(service.process.pid), Cost(), time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        upload, readers = pool.submit(service.upload, path), []
        while not upload.done():
            cost.api_megabytes = max(cost.api_megabytes, api.memory_info().rss / MEGABYTE)
            with suppress(psutil.Error):
                readers = readers or [each for each in api.children() if "app.kinds.reader" in each.cmdline()]
                for reader in readers:
                    cost.reader_megabytes = max(cost.reader_megabytes, reader.memory_info().rss / MEGABYTE)
                    cost.cpu_seconds = sum(reader.cpu_times()[:2])
            time.sleep(0.02)
    cost.seconds = time.perf_counter() - start
    service.http.delete(f"/v1/datasets/{upload.result()['id']}").raise_for_status()
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--files", nargs="+", choices=WRITERS, default=list(WRITERS))
    arguments = parser.parse_args()

    def row(name: str, rows: int) -> list[str]:
        WRITERS[name](path := Path(folder, name), rows)
        size, cost = path.stat().st_size / MEGABYTE, measure(service, path)
        path.unlink()
        figures = (rows, size, cost.seconds, cost.cpu_seconds, cost.reader_megabytes, cost.api_megabytes)
        return [name, *(f"{each:,.0f}" for each in figures), f"{1e6 * cost.cpu_seconds / rows:.1f}"]

    with tempfile.TemporaryDirectory() as folder, running(workers=0) as service:
        service.http.timeout = None
        print_table(
            [
                "File",
                "Rows",
                "MB",
                "Seconds",
                "CPU seconds",
                "Reader's peak (MB)",
                "API's peak (MB)",
                "CPU µs a row",
            ],
            (row(name, rows) for name in arguments.files for rows in arguments.rows),
        )
