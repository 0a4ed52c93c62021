"""From file to model with `neatwork run`, then the same score from the model in plain Keras.

Exits with 1 unless every model beats the trivial baseline and reproduces its test score.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.support.harness import print_table, running
from tests.support.service import NEATWORK, Service
from tests.support.shared import SHARED

TABLES = {
    "titanic": ("titanic/titanic.csv", "Survived"),
    "penguins": ("penguins/penguins.csv", "species"),
    "penguins_raw": ("penguins/penguins_raw.csv", "Species"),
    "wine_quality": ("wine_quality/winequality-white.csv", None),
    "adult": ("adult/adult.csv", None),
    "california_housing": ("california_housing/housing.csv", "median_house_value"),
    "phoneme": ("phoneme/phoneme.csv", None),
    "mammography": ("mammography/mammography.csv", None),
    "letter": ("letter/letter-recognition.data", "0"),
}
NAMES = [*TABLES, "fashion_mnist.npz", "fashion_mnist.zip", "gunpoint"]
TOLERANCE = 1e-5


@dataclass(frozen=True)
class Case:
    data: Path
    options: tuple[str, ...] = ()
    test_file: Path | None = None


def prepare(name: str, data: Path, folder: Path) -> Case:
    if name in TABLES:
        path, target = TABLES[name]
        return Case(data / path, ("--target", target) if target else ())
    if name == "gunpoint":
        for split in ("TRAIN", "TEST"):
            rows = np.loadtxt(data / f"gunpoint/GunPoint_{split}.txt")
            np.savez(folder / f"{split}.npz", x=rows[:, 1:], y=rows[:, 0].astype(int))
        return Case(folder / "TRAIN.npz", ("--kind", "sequence"), folder / "TEST.npz")
    images = data / "fashion_mnist/fashion_mnist.npz"
    return Case(images if name.endswith(".npz") else as_zip(images, folder / name))


def as_zip(source: Path, path: Path) -> Path:
    with np.load(source) as arrays, zipfile.ZipFile(path, "w") as archive:
        for number, (pixels, label) in enumerate(zip(arrays["x"], arrays["y"], strict=True)):
            Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
            archive.writestr(f"{label}/{number}.png", file.getvalue())
    return path


def run(service: Service, case: Case, metric: str, seconds: float, model: Path) -> dict[str, Any]:
    command = [*NEATWORK, "run", case.data, *case.options, "--seconds", seconds, "--out", model, "--json"]
    command += ["--metric", metric]
    command += ["--test-file", case.test_file] if case.test_file else []
    environment = service.environment | {"NEATWORK_URL": service.url}
    return output_of(command, env=environment)["result"]


def output_of(command: list[object], **options: Any) -> Any:
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if ran.returncode:
        sys.exit(ran.stderr)
    return json.loads(ran.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="of each search")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    parser.add_argument("--python", default=sys.executable, help="that loads the models")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results, checks = [], []
        with running() as service:
            for name in options.only:
                case, model = prepare(name, options.data, Path(folder)), Path(folder, f"{name}.keras")
                metric = "r2" if name == "california_housing" else "accuracy"
                results.append(run(service, case, metric, options.seconds, model))
                checks.append({"model": model, "data": case.data, "test_file": case.test_file})
        scorer = [options.python, "-I", Path(__file__).parent / "support/plain_keras.py"]
        scores = output_of(scorer, input=json.dumps(checks, default=str))
    rows = []
    for name, result, score in zip(options.only, results, scores, strict=True):
        passed = result["test"] > result["baseline"] and abs(score - result["test"]) < TOLERANCE
        figures = (f"{figure:.4f}" for figure in (result["baseline"], result["test"], score))
        rows.append([name, result["metric"], *figures, "yes" if passed else "NO"])
    print_table(["Data", "Metric", "Baseline", "Reported", "In plain Keras", "Passed"], rows)
    sys.exit(any(row[-1] == "NO" for row in rows))
