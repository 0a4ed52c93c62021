"""The public data sets of the accuracy benchmarks. Row i is held out when i % 5 == 4."""

from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.service import Service
from tests.support.shared import SHARED

TABLES = {
    "letter": ("letter-recognition.data", None, 0),
    "phoneme": ("phoneme.csv", None, 5),
    "adult": ("adult.csv", 0, "income"),
    "california_housing": ("housing.csv", 0, "median_house_value"),
}
NAMES = [*TABLES, "fashion_mnist", "cifar10"]


def _read(name: str) -> tuple[pd.DataFrame | np.ndarray, np.ndarray]:
    if name not in TABLES:
        images = np.load(SHARED / "data" / name / f"{name}.npz")
        return images["x"], images["y"]
    file, header, target = TABLES[name]
    table = pd.read_csv(SHARED / "data" / name / file, header=header, skipinitialspace=True)
    y = table.pop(target).to_numpy()
    return table.add_prefix("x_"), y


def write(name: str, folder: Path) -> list[Path]:
    """The training file and the test file."""
    x, y = _read(name)
    held_out, paths = np.arange(len(y)) % 5 == 4, []
    for part, rows in (("train", ~held_out), ("test", held_out)):
        if name in TABLES:
            x[rows].assign(y=y[rows]).to_csv(path := folder / f"{name}-{part}.csv", index=False)
        else:
            np.savez(path := folder / f"{name}-{part}.npz", x=x[rows], y=y[rows])
        paths.append(path)
    return paths


def upload(service: Service, name: str) -> str:
    paths = write(name, service.home)
    files = {field: (p.name, p.read_bytes()) for field, p in zip(("file", "test_file"), paths, strict=True)}
    return service.call("POST", "/v1/datasets", files=files)["id"]


def arrays(name: str, path: Path, seed: int) -> dict:
    """For the peers: one-hot encoded, filled and standardised. Returns the shape of the task."""
    x, y = _read(name)
    if name in TABLES:
        x = pd.get_dummies(x).to_numpy(float)
    return save_arrays(x if x.ndim != 3 else x[..., None], y, path, seed)


def save_arrays(x: np.ndarray, y: np.ndarray, path: Path, seed: int) -> dict:
    rows = np.arange(len(y))
    rest = np.random.default_rng(seed).permutation(rows[rows % 5 != 4])
    validation, train = np.split(rest, [len(rest) // 5])
    if x.ndim == 4:
        x = x / 255
    else:
        deviation = np.nanstd(x[train], 0)
        x = np.nan_to_num((x - np.nanmean(x[train], 0)) / np.where(deviation > 0, deviation, 1))
    regression = y.dtype.kind == "f"
    y = (y - y[train].mean()) / y[train].std() if regression else np.unique(y, return_inverse=True)[1]
    splits = {"train": train, "validation": validation, "test": rows[4::5]}
    np.savez(
        path,
        **{f"x_{split}": x[own].astype("float32") for split, own in splits.items()},
        **{f"y_{split}": y[own] for split, own in splits.items()},
    )
    return {"classes": 0 if regression else int(y.max()) + 1, "images": x.ndim == 4}
