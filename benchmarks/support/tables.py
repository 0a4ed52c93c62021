"""The twelve tables of the suite. A random quarter of each is held out."""

import json
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from tests.support.service import Service
from tests.support.shared import SHARED

SUITE = SHARED / "suite"


def index() -> dict[str, dict]:
    entries = json.loads((SUITE / "index.json").read_text())
    return {entry["name"]: entry for entry in entries if entry["group"] == "tables"}


def metric(name: str) -> str:
    classes = index()[name].get("classes")
    return "rmse" if not classes else "roc_auc" if classes == 2 else "log_loss"


def error(name: str, score: float) -> float:
    return 1 - score if metric(name) == "roc_auc" else score


def write(name: str, folder: Path) -> None:
    """train.csv and test.csv, with each cell spelled as in the suite's file."""
    table = pd.read_csv(SUITE / index()[name]["file"], dtype=str, keep_default_na=False)
    strata = None if metric(name) == "rmse" else table.iloc[:, -1]
    parts = train_test_split(table, test_size=0.25, random_state=0, stratify=strata)
    for part, rows in zip(("train", "test"), parts, strict=True):
        rows.to_csv(folder / f"{part}.csv", index=False)


def upload(service: Service, name: str) -> str:
    write(name, service.home)
    paths = {"file": service.home / "train.csv", "test_file": service.home / "test.csv"}
    files = {field: (path.name, path.read_bytes()) for field, path in paths.items()}
    fields = {field: index()[name][field] for field in ("task", "target")}
    return service.call("POST", "/v1/datasets", files=files, data=fields)["id"]
