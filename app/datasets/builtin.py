"""Data sets that a job can name without an upload. Only workers load their arrays."""

import os
from contextlib import nullcontext
from typing import Any

import numpy as np
from filelock import FileLock

from app.datasets.profile import EVERY, FREE, TEST, Array, Data, Label, Profile, Split
from app.errors import Unavailable
from app.keras_internals import datasets_folder
from app.kind_names import KindName


def _profile(kind: KindName, rows: int, shape: list[int], labels: list[Label], test_rows: int = 0) -> Profile:
    task: Any = "classification" if labels else "regression"
    own = "The test rows are the data set's own. " * bool(test_rows)
    split = Split(method="random", reason=f"{own}The rows are drawn at random, stratified by the target.")
    return Profile(
        kind=kind,
        task=task,
        rows=rows,
        shape=shape,
        labels=labels,
        test_rows=test_rows,
        validation_rows=0,
        split=split,
    )


_TEN: list[Label] = list(range(10))
PROFILES = {
    "xor": _profile("vector", 4, [2], [0, 1]).model_copy(
        update={"split": Split(method="given", reason="The four rows serve as every split.")}
    ),
    "digits": _profile("vector", 1797, [64], _TEN),
    "digits_8x8": _profile("image", 1797, [8, 8, 1], _TEN).model_copy(update={"white": 16}),
    "iris": _profile("vector", 150, [4], ["setosa", "versicolor", "virginica"]),
    "diabetes": _profile("vector", 442, [10], []),
    "mnist": _profile("image", 70_000, [28, 28, 1], _TEN, 10_000),
    "fashion_mnist": _profile("image", 70_000, [28, 28, 1], _TEN, 10_000),
    "cifar10": _profile("image", 60_000, [32, 32, 3], _TEN, 10_000),
}
DOWNLOADS = {
    "mnist": "mnist.npz",
    "fashion_mnist": "fashion-mnist",
    "cifar10": "cifar-10-batches-py-target_archive",
}
"""What Keras keeps of each in its folder of data sets."""


def load(name: str) -> Data:
    profile = PROFILES[name]
    if name == "xor":
        x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], "float32")
        return Data(profile, {"x": x, "y": np.array([0, 1, 1, 0]), "role": np.full(4, EVERY)})
    arrays = _from_keras(name) if profile.test_rows else _from_sklearn(name.removesuffix("_8x8"))
    return Data(profile, arrays | {"x": arrays["x"].reshape(-1, *profile.shape)})


def _from_sklearn(name: str) -> dict[str, Array]:
    from sklearn import datasets

    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return {"x": x.astype("float32"), "y": y}


def _from_keras(name: str) -> dict[str, Array]:
    import keras

    folder = datasets_folder()
    read_only = folder.exists() and not os.access(folder, os.W_OK)
    try:
        # Keras downloads and unpacks in place, where another slot would take half a file for a damaged one.
        with nullcontext() if read_only else FileLock(folder / f"{name}.lock"):
            (x, y), (x_test, y_test) = getattr(keras.datasets, name).load_data()
    except Exception as error:  # Keras reports a failed download as a bare Exception.
        raise Unavailable(
            f"{name} is downloaded on first use, and the worker could not fetch it. Connect the worker to "
            f"the internet, or upload the data. Or call keras.datasets.{name}.load_data() on another "
            f"machine, and copy its ~/.keras/datasets/{DOWNLOADS[name]} to {folder / DOWNLOADS[name]} "
            f"on the worker. ({error})"
        ) from error
    return {
        "x": np.concatenate([x, x_test]),
        "y": np.concatenate([y, y_test]).ravel().astype("int64"),
        "role": np.repeat([FREE, TEST], [len(y), len(y_test)]),
    }
