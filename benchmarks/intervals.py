"""The 90% intervals' coverage and width on five tables, and a linear model's score beside ours."""

import argparse

import numpy as np
import pandas as pd

from benchmarks.support import tables
from benchmarks.support.harness import print_table, running
from tests.support.service import Service

ROWS_AT_ONCE = 2000
HEADER = ["Data", "Test rows", "Coverage", "Low third", "High third", "Width, low third", "Width, high third"]
HEADER += ["Width ÷ one for all", "RMSE", "Linear", "Constant"]


def predicted(service: Service, route: str, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    rows = table.to_dict("records")
    replies = [
        service.call("POST", f"{route}/predict", json={"inputs": rows[at : at + ROWS_AT_ONCE]})
        for at in range(0, len(rows), ROWS_AT_ONCE)
    ]
    return tuple(np.concatenate([each[name] for each in replies]) for name in ("predictions", "intervals"))


def measure(service: Service, name: str, seconds: int) -> list[object]:
    """Thirds are by the prediction. One width for all is the least that covers as many test rows."""
    request = {"dataset": tables.upload(service, name), "metric": "rmse", "seed": 1}
    job = service.run(request | {"budget": {"seconds": seconds}}, seconds=4 * seconds + 120)
    assert job["status"] == "succeeded", job["error"]
    route, table = f"/v1/jobs/{job['id']}", pd.read_csv(service.home / "test.csv", dtype=str, na_filter=False)
    actual, (predictions, intervals) = table.iloc[:, -1].to_numpy(float), predicted(service, route, table)
    inside, widths = (intervals[:, 0] <= actual) & (actual <= intervals[:, 1]), np.ptp(intervals, axis=1)
    low, _, high = np.array_split(np.argsort(predictions), 3)
    even = 2 * np.quantile(np.abs(actual - predictions), inside.mean())
    baselines = service.call("GET", f"{route}/model/explanation")["baselines"]
    return [
        name,
        f"{len(actual):,}",
        *(f"{each.mean():.1%}" for each in (inside, inside[low], inside[high])),
        *(_rounded(widths[third].mean()) for third in (low, high)),
        f"{widths.mean() / even:.2f}",
        *map(_rounded, (job["result"]["test"], baselines["linear"], baselines["constant"])),
    ]


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def main() -> None:
    names = [name for name in tables.index() if tables.metric(name) == "rmse"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=names, choices=names)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with running(options.workers) as service:
        print_table(HEADER, [measure(service, name, options.seconds) for name in options.data])
