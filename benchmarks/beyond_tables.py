"""Photos, text and sequences with `neatwork run` and no settings; then the same score without Neatwork."""

import json
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.end_to_end import output_of
from benchmarks.support import holdout, runs
from benchmarks.support.harness import print_table
from benchmarks.support.tables import SUITE
from tests.support.service import NEATWORK, Service

BUDGETS = {"flowers": 120, "cifar10": 600}
BUDGETS |= dict.fromkeys(["trec", "sst2", "banking77", "clothing_reviews"], 120)
BUDGETS |= dict.fromkeys(["ACSF1", "ArrowHead", "ItalyPowerDemand", "JapaneseVowels"], 30)


def files(name: str, folder: Path) -> tuple[Path, Path, list[str]]:
    """The training data, the test data, and the options that say what they are."""
    if name in holdout.NAMES:
        return *holdout.write(name, folder), []
    entry = next(each for each in json.loads((SUITE / "index.json").read_text()) if each["name"] == name)
    if entry["group"] == "sequences":
        return SUITE / entry["file"], SUITE / entry["test_file"], ["--kind", "sequence"]
    if entry["group"] == "photos":
        return *_photos(SUITE / entry["file"], folder), []
    table = pd.read_csv(SUITE / entry["file"], dtype=str, keep_default_na=False)
    parts = train_test_split(table, test_size=0.25, random_state=0, stratify=table[entry["target"]])
    for part, rows in zip(("train", "test"), parts, strict=True):
        rows.to_csv(folder / f"{part}.csv", index=False)
    return folder / "train.csv", folder / "test.csv", ["--target", entry["target"]]


def _photos(source: Path, folder: Path) -> tuple[Path, Path]:
    """Every fourth file in sorted order is a test image."""
    with zipfile.ZipFile(source) as archive, zipfile.ZipFile(folder / "test.zip", "w") as test:
        for number, name in enumerate(sorted(each for each in archive.namelist() if not each.endswith("/"))):
            if number % 4 == 3:
                test.writestr(name, archive.read(name))
            else:
                archive.extract(name, folder / "photos")
    return folder / "photos", folder / "test.zip"


def search(service: Service, searcher: str, name: str, seconds: int, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        train, test, options = files(name, Path(scratch))
        model, seconds = Path(scratch, "model.keras"), seconds or BUDGETS[name]
        command = [
            *NEATWORK,
            "run",
            train,
            "--test-file",
            test,
            *options,
            "--seconds",
            seconds,
            "--seed",
            seed,
        ]
        started, environment = time.monotonic(), service.environment | {"NEATWORK_URL": service.url}
        job = output_of([*command, "--out", model, "--json"], env=environment)
        whole, case = time.monotonic() - started, {"model": model, "data": train, "test_file": test}
        scorer = [sys.executable, "-I", Path(__file__).parent / "support/plain_keras.py"]
        [plain] = output_of(scorer, input=json.dumps([case], default=str))
        parts = [
            (part["pretrained"] or part["type"], part["weight"]) for part in job["result"]["composition"]
        ]
        return {
            "test": job["result"]["test_metrics"]["accuracy"],
            "plain": plain,
            "trials": job["progress"]["evaluated"],
            "seconds": job["progress"]["seconds"],
            "command_seconds": round(whole, 1),
            "megabytes": round(model.stat().st_size / 1e6),
            "made_of": {kind: round(sum(w for own, w in parts if own == kind), 2) for kind, _ in parts},
        }


def main() -> None:
    parser = runs.parser(__doc__, ["Neatwork"], list(BUDGETS), [0], log="beyond_tables.jsonl")
    parser.epilog = "--seconds 0, the default, gives each data set its own budget."
    parser.set_defaults(seeds=[1])
    given = parser.parse_args()
    done = runs.complete(given, search)
    rows = [
        [
            run.data,
            f"{run.test:.3f}",
            f"{run.plain:.3f}",
            *np.round([run.seconds, run.command_seconds]),
            run.made_of,
        ]
        for run in done[done.data.isin(given.data)].itertuples()
    ]
    print_table(["Data", "Test accuracy", "Without Neatwork", "Job, s", "Command, s", "Made of"], rows)
