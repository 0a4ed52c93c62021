"""A delivered model's description, and its files. Each format carries the description inside."""

import json
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import keras

from app.datasets.profile import Array
from app.keras_internals import nested_layers
from app.kinds.pipeline import Pipeline, signature

TEST_ROWS = "test_rows.json"
DESCRIPTION = "neatwork.json"


def describe(pipeline: Pipeline, model: keras.Model, decision: dict[str, Any]) -> dict[str, Any]:
    profile = pipeline.profile
    return {
        "version": 1,
        "kind": profile.kind,
        **pipeline.target.describe(model.output_shape[-1], decision),
        "inputs": pipeline.describe_inputs(),
        "custom_layers": sorted({type(x).__name__ for x in nested_layers(model) if is_custom(type(x))}),
        "profile": profile.model_dump(mode="json"),
    }


def is_custom(layer_class: type) -> bool:
    return not layer_class.__module__.startswith("keras.")


def save_keras(model: keras.Model, description: dict[str, Any], test_rows: Array, path: Path) -> None:
    """A .keras file is a zip archive, and Keras ignores the extra members."""
    model.save(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(DESCRIPTION, json.dumps(description, indent=2))
        archive.writestr(TEST_ROWS, json.dumps(test_rows.tolist()), zipfile.ZIP_DEFLATED)


def save_savedmodel(model: keras.Model, description: dict[str, Any], path: Path) -> None:
    """A zip archive of the SavedModel's folder."""
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda inputs: model(inputs, training=False), [signature(model)])
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        archive.write_out(folder, verbose=False)
        (extra := Path(folder, "assets.extra")).mkdir()
        (extra / DESCRIPTION).write_text(json.dumps(description, indent=2))
        Path(shutil.make_archive(folder, "zip", folder)).replace(path)
