"""Whether delivered .keras files load on older releases of Keras, and give the same outputs.

Install each with `pip install --no-deps --target FOLDER keras==VERSION`, and name the folders.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from app.datasets.options import Options
from app.kinds.input_files import inputs_from_file
from benchmarks.support import big_table
from benchmarks.support.harness import print_table, running
from tests.support import graphs, pictures
from tests.support.reviews import reviews
from tests.support.tables import saved

LOAD = """
import json, pathlib, pickle, sys
import keras, numpy as np, tensorflow as tf
found = {}
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.keras")):
    inputs, expected = pickle.loads(path.with_suffix(".pickle").read_bytes())
    try:
        outputs = keras.saving.load_model(path)(tf.nest.map_structure(tf.constant, inputs))
        found[path.stem] = f"{np.abs(outputs - expected).max():.0e}"
    except Exception as error:
        found[path.stem] = "Fails: " + str(error).strip().splitlines()[-1][-120:]
print(json.dumps([keras.__version__, found]))
"""
SEARCH = {
    "budget": {"generations": 1},
    "population": {"blueprints": 4, "modules": 8, "genomes_per_blueprint": 1},
    "training": {"epochs": 2, "cross_validation": False},
}


def cases(folder: Path, pretrained: bool) -> Iterator[tuple[str, Path, dict[str, object]]]:
    """A name, an upload, and the module types of its job. Each type has a job, so none loses to another."""
    big_table.write(table := folder / "table.csv", 2000)
    text = saved(folder / "text.csv", reviews(200))
    images = saved(folder / "images.zip", pictures.zipped(pictures.class_folders(count=20)))
    steps = np.random.default_rng(0).normal(size=(80, 40, 2))
    sequences = saved(folder / "sequences.npz", pictures.npz(x=steps, y=steps[:, 0, 0] > 0))
    yield from ((f"Table, {name}", table, {name: {}}) for name in ("DenseBlock", "Forest"))
    yield "Text, n-grams", text, {"Text": {"encoder": "none"}}
    yield "Images, ConvBlock", images, {"ConvBlock": {}}
    for name in ("Conv1DBlock", "Recurrent", "RandomKernels"):
        yield f"Sequences, {name}", sequences, {name: {}}
    yield "Graph, nodes", graphs.zipped(folder / "nodes.zip", graphs.follower_tables()), {}
    yield "Graph, whole", graphs.zipped(folder / "rings.zip", graphs.rings_and_paths()), {}
    if pretrained:
        yield "Text, minilm", text, {"Text": {"encoder": "minilm"}}
        for name in ("dinov2_small", "efficientnet_b0", "mobilenetv3_small"):
            yield f"Images, {name}", images, {"Backbone": {"backbone": name}}


def deliver(folder: Path, pretrained: bool) -> None:
    """Each model, beside some inputs and its outputs on this Keras."""
    from workers.delivered import Delivered

    with running(1) as service:
        for name, upload, modules in cases(folder, pretrained):
            request = SEARCH | {"dataset": service.upload(upload)["id"]}
            job = service.run(request | ({"modules": modules} if modules else {}), seconds=1200)
            assert job["status"] == "succeeded", job["error"]
            route = f"/v1/jobs/{job['id']}/model"
            (path := folder / f"{name}.keras").write_bytes(service.http.get(route).content)
            model = Delivered(path, service.call("GET", f"{route}/description"))
            parsed = model.kind.parse(model.profile, inputs_from_file(upload, model.profile, Options())[:8])
            inputs = model.kind.pipeline().model_inputs(model.description, parsed)
            path.with_suffix(".pickle").write_bytes(pickle.dumps((inputs, model.outputs(parsed))))


def loaded(keras: Path, models: Path) -> tuple[str, dict[str, str]]:
    environment = os.environ | {"PYTHONPATH": str(keras), "TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [sys.executable, "-P", "-c", LOAD, str(models)]
    ran = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(ran.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--pretrained", action="store_true", help="also models that download weights")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        deliver(Path(folder), options.pretrained)
        found = dict(loaded(each, Path(folder)) for each in options.folders)
    names = next(iter(found.values()))
    print_table(
        ["Largest difference", *found], ([name, *(own[name] for own in found.values())] for name in names)
    )
