"""From a DataFrame of handwritten digits to a model that plain Keras runs. `make demo` runs this.

The first part is what `neatwork run digits.csv --target digit --seconds 30` does.
"""

import argparse
import json
import os
import sys
import tempfile
import zipfile
from pathlib import Path

from sklearn.datasets import load_digits

import neatwork

PROMISED_ACCURACY = 0.96
KEPT_BACK = 10


def isolate(folder):
    """Keep the service's files and Keras's settings out of the user's home folder."""
    for name in [name for name in os.environ if name.startswith("NEATWORK_")]:
        del os.environ[name]
    os.environ.update(
        NEATWORK_HOME=str(folder / "neatwork"),
        KERAS_HOME=str(folder / "keras"),
        KERAS_BACKEND="tensorflow",
        TF_CPP_MIN_LOG_LEVEL="3",
    )


def evolve(frame, budget, model_path):
    with neatwork.Client(progress=True) as client:
        job = client.run(frame, target="digit", **budget)
        print(f"{job}\nSaved {job.download(model_path)}", flush=True)
    return job.result["test"]


def predict(model_path, rows):
    """This needs only Keras: the file holds the preprocessing, and neatwork.json in it the labels."""
    import keras

    model = keras.saving.load_model(model_path)
    with zipfile.ZipFile(model_path) as archive:
        description = json.loads(archive.read("neatwork.json"))
    inputs = {each["name"]: rows[each["column"]].to_numpy() for each in description["inputs"]}
    return [description["labels"][best] for best in model.predict(inputs, verbose=0).argmax(axis=1)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--candidates", type=int, help="in place of --seconds: the same result on each run")
    parser.add_argument("--out", type=Path, default=Path("digits.keras"))
    arguments = parser.parse_args()
    budget = {"candidates": arguments.candidates} if arguments.candidates else {"seconds": arguments.seconds}

    digits = load_digits(as_frame=True).frame.rename(columns={"target": "digit"})
    unseen = digits.sample(KEPT_BACK, random_state=0)
    with tempfile.TemporaryDirectory(prefix="neatwork-demo-") as name:
        isolate(Path(name))
        accuracy = evolve(digits.drop(unseen.index), budget, arguments.out)

        print(f"\nLoading it in plain Keras, for {KEPT_BACK} digits that were not uploaded", flush=True)
        print("Predicted:", *predict(arguments.out, unseen))
        print("Written:  ", *unseen["digit"])
    if accuracy < PROMISED_ACCURACY:
        sys.exit(f"The test accuracy, {accuracy:.4f}, is below {PROMISED_ACCURACY}.")


if __name__ == "__main__":
    try:
        main()
    except neatwork.NeatworkError as problem:
        sys.exit(f"Error: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)
