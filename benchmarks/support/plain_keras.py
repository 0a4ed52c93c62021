"""Scores downloaded models on their data files, as someone without Neatwork would.

Reads a JSON list of {"model", "data", "test_file"} paths from standard input, and prints a list of scores.
It needs TensorFlow, pandas, Pillow and tokenizers.
"""

import json
import re
import shutil
import sys
import tempfile
import zipfile
from contextlib import chdir
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
from PIL import Image, ImageOps

DOCS = Path(__file__).parents[2] / "docs"


def by_the_manual(model: str, table: pd.DataFrame) -> Any:
    """The inputs that the manual's recipe makes of a table, under the file names that it uses."""
    recipe = re.findall(r"```python\n(.*?)\nprobabilities = ", (DOCS / "models.md").read_text(), re.DOTALL)[0]
    recipe += re.findall(
        r"```python(\nimport tokenizers.*?)```", (DOCS / "probes.md").read_text(), re.DOTALL
    )[0]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copy(model, "model.keras")
        table.to_csv("churn.csv", index=False)
        exec(recipe, names := {})
    return names["inputs"]


def read_table(model: str, path: str, description: dict[str, Any]) -> tuple[Any, Any]:
    names = description["profile"]["file_columns"]
    table = pd.read_csv(path, sep=None, engine="python", names=names, dtype=str, keep_default_na=False)
    table = table[1:] if table.iloc[0].tolist() == names else table
    return by_the_manual(model, table), table[description["target"]].str.strip(" '").to_numpy(str)


def read_images(path: str, description: dict[str, Any]) -> tuple[Any, Any]:
    height, width, *colour = description["inputs"][0]["shape"]
    with zipfile.ZipFile(path) as archive:
        names = sorted(archive.namelist())
        images = (Image.open(archive.open(name)).convert("RGB" if colour else "L") for name in names)
        x = np.stack([ImageOps.pad(each, (width, height), Image.Resampling.BILINEAR) for each in images])
    return x, np.array([name.partition("/")[0] for name in names])


def read(model: str, path: str, description: dict[str, Any]) -> tuple[Any, Any]:
    if path.endswith(".npz"):
        return np.load(path)["x"], np.load(path)["y"]
    return read_images(path, description) if path.endswith(".zip") else read_table(model, path, description)


def score(model: str, data: str, test_file: str | None) -> float:
    """Accuracy or R²."""
    with zipfile.ZipFile(model) as archive:
        description, rows = (json.loads(archive.read(name)) for name in ("neatwork.json", "test_rows.json"))
    x, y = read(model, test_file or data, description)
    if not test_file:
        x, y = keras.tree.map_structure(lambda array: array[rows], (x, y))
    outputs = keras.saving.load_model(model).predict(x, verbose=0)
    if not (labels := description["labels"]):
        y = y.astype(float)
        return float(1 - np.mean((y - outputs[:, 0]) ** 2) / y.var())
    chosen = (outputs * description["decision_weights"]).argmax(1)
    return float(np.mean(np.array(labels).astype(str)[chosen] == y.astype(str)))


if __name__ == "__main__":
    sys.modules.update(app=None, workers=None)  # Importing Neatwork now fails, even where it is installed.
    print(json.dumps([score(**case) for case in json.load(sys.stdin)]))
