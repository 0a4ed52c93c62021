"""How long a warm model takes to answer one row over HTTP."""

import argparse
import io

import numpy as np
import pandas as pd

from benchmarks.support.harness import print_table, running, timed
from tests.support.service import Service


def table(rows: int = 5000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    numbers = {f"number_{at}": rng.normal(size=rows) for at in range(10)}
    categories = {f"category_{at}": rng.choice(list("abcdefgh"), rows) for at in range(5)}
    target = np.where(numbers["number_0"] * numbers["number_1"] > 0, "alike", "opposite")
    return pd.DataFrame(numbers | categories | {"signs": target})


def measure(service: Service, seconds: float, requests: int) -> list[object]:
    data = table()
    dataset = service.call("POST", "/v1/datasets", files={"file": io.BytesIO(data.to_csv().encode())})
    job = service.run({"dataset": dataset["id"], "budget": {"seconds": seconds}})
    assert job["status"] == "succeeded", job["error"]
    rows = data.sample(requests + 1, replace=True, random_state=0).to_dict("records")
    path = f"/v1/jobs/{job['id']}/predict"
    times = [1000 * timed(service.call, "POST", path, json={"inputs": [row]}) for row in rows]
    milliseconds = (times[0], *np.percentile(times[1:], (50, 95, 100)))
    return [job["result"]["members"], job["result"]["parameters"], *(f"{each:.0f}" for each in milliseconds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of the search that makes the model")
    parser.add_argument("--requests", type=int, default=300)
    options = parser.parse_args()
    rows = []
    for name, clustered in (("PostgreSQL and Redis", True), ("Embedded", False)):
        with running(clustered=clustered) as service:
            rows.append([name, *measure(service, options.seconds, options.requests)])
    print_table(["Service", "Members", "Parameters", "First (ms)", "Median", "95%", "Slowest"], rows)
