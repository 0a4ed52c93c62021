"""A delivered model's description, and its files. Each format carries the description inside."""

import json
import shutil
import tempfile
import zipfile
from copy import copy
from itertools import product
from pathlib import Path
from typing import Any

import keras

from app.datasets.profile import Array
from app.keras_internals import nested_layers
from app.kinds.pipeline import Pipeline, signature

TEST_ROWS = "test_rows.json"
DESCRIPTION = "neatwork.json"
CONFIG = "config.json"
NEW_DEFAULTS = {
    **dict.fromkeys(("quantization_config", "input_axes", "output_axes", "salt", "renorm_clipping")),
    **dict.fromkeys(("optional", "renorm", "use_gate"), False),
    "sliding_window": None,
    "oov_method": "floormod",
    "renorm_momentum": 0.99,
    "is_stable": True,
}
"""The arguments that Keras has added since 3.11. `python -m benchmarks keras_versions` finds any other."""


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
    model.save(own := path.with_name(f"own-{path.name}"))
    with zipfile.ZipFile(own) as source, zipfile.ZipFile(path, "w") as archive:
        config = json.loads(source.read(CONFIG), object_hook=_without_new_defaults)
        archive.writestr(CONFIG, json.dumps(config))
        for member in source.infolist():
            if member.filename != CONFIG:
                with source.open(member) as content, archive.open(copy(member), "w") as target:
                    shutil.copyfileobj(content, target)
        archive.writestr(DESCRIPTION, json.dumps(description, indent=2))
        archive.writestr(TEST_ROWS, json.dumps(test_rows.tolist()), zipfile.ZIP_DEFLATED)
    own.unlink()


def _without_new_defaults(entry: dict[str, Any]) -> dict[str, Any]:
    """An older Keras refuses an argument that it does not know, even one that asks for nothing."""
    if str(entry.get("module")).startswith("keras.") and isinstance(config := entry.get("config"), dict):
        for name, default in NEW_DEFAULTS.items():
            if name in config and config[name] == default:
                del config[name]
    return entry


def save_savedmodel(model: keras.Model, description: dict[str, Any], path: Path) -> None:
    """A zip archive of a folder that is a SavedModel, and also holds it as TensorFlow Serving's version 1."""
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda inputs: model(inputs, training=False), [signature(model)])
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        archive.write_out(folder, verbose=False)
        (extra := Path(folder, "assets.extra")).mkdir()
        (extra / DESCRIPTION).write_text(json.dumps(description, indent=2))
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for place, member in product(("", "1"), sorted(Path(folder).rglob("*"))):
                packed.write(member, place / member.relative_to(folder))
