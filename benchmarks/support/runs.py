"""Timed searches on the held-out data sets, one at a time, kept in a log so that none is run twice."""

import argparse
import json
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

import pandas as pd
import psutil

from benchmarks import peers
from benchmarks.peers import tfne_config
from benchmarks.support import holdout, lab
from benchmarks.support.harness import running
from tests.support.service import Service, until


def parser(
    description: str, searchers: list[str], data: list[str], seconds: list[int], log: str = "accuracy.jsonl"
) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--searchers", nargs="+", default=searchers, choices=searchers)
    options.add_argument("--data", nargs="*", default=data, choices=dict.fromkeys([*data, *holdout.NAMES]))
    options.add_argument("--seconds", nargs="+", type=int, default=seconds)
    options.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options.add_argument("--log", type=Path, default=Path(log), help="its runs are not repeated")
    return options


def complete(given: argparse.Namespace, search: Callable[..., dict]) -> pd.DataFrame:
    """Makes the runs that the log lacks. Returns all that it then holds."""
    runs = [json.loads(line) for line in given.log.read_text().splitlines()] if given.log.exists() else []
    wanted = [
        {"seed": seed, "data": name, "budget": seconds, "searcher": searcher}
        for seed, name, seconds, searcher in product(given.seeds, given.data, given.seconds, given.searchers)
    ]
    if missing := [key for key in wanted if not any(key.items() <= run.items() for run in runs)]:
        with running(lab.CORES) as service, given.log.open("a") as log:
            for key in missing:
                runs.append(key | search(service, key["searcher"], key["data"], key["budget"], key["seed"]))
                print(json.dumps(runs[-1]), file=log, flush=True)
    return pd.DataFrame(runs)


def on_holdout(service: Service, searcher: str, name: str, seconds: int, seed: int) -> dict:
    if searcher in peers.SCRIPTS:
        shape = holdout.arrays(name, path := service.home / "peer.npz", seed)
        return peers.run(searcher, path, seconds=seconds, seed=seed, config=tfne_config.text(**shape))
    return timed_job(service, {"dataset": holdout.upload(service, name), "seed": seed}, seconds)


def timed_job(service: Service, request: dict, seconds: int) -> dict:
    until(lambda: service.call("GET", "/readyz")["slots"]["train"] == lab.CORES)
    posted = time.monotonic()
    psutil.cpu_percent()
    job = service.run(request | {"budget": {"seconds": seconds}}, seconds=2 * seconds + 60)
    return {
        "test": job["result"]["test"],
        "validation": job["result"]["validation"],
        "trials": job["progress"]["evaluated"],
        "seconds": time.monotonic() - posted,
        "busy": psutil.cpu_percent() / 100,
    }
