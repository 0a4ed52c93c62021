"""What a peer's script is given, and how it reports. This runs in the peers' environments."""

import json
import sys
import time

import keras
import numpy as np

DATA = dict(np.load(sys.argv[1]))
TASK = json.loads(sys.argv[2])
TRAIN, VALIDATION, TEST = (
    (DATA[f"x_{split}"], DATA[f"y_{split}"]) for split in ("train", "validation", "test")
)
CLASSES = int(TRAIN[1].max()) + 1 if TRAIN[1].dtype.kind == "i" else 0
IMAGES = TRAIN[0].ndim == 4
LOSS = "sparse_categorical_crossentropy" if CLASSES else "mse"
STARTED = time.monotonic()
when_time_is_up = []
keras.utils.set_random_seed(TASK["seed"])


def elapsed():
    return time.monotonic() - STARTED


def time_is_up():
    return elapsed() >= TASK.get("seconds", float("inf"))


class Deadline(keras.callbacks.Callback):
    """The trial that is running at the deadline stops there, and still counts."""

    def on_train_batch_end(self, batch, logs=None):
        if time_is_up():
            self.model.stop_training = True
            for action in when_time_is_up:
                action()


def score(outputs, y):
    if not CLASSES:
        return float(1 - np.mean((outputs.ravel() - y) ** 2) / y.var())
    return float(np.mean((outputs.argmax(1) if outputs.shape[1] > 1 else outputs.ravel().round()) == y))


def report(predict, trials):
    seconds = elapsed()
    print("\n" + json.dumps({"test": score(predict(TEST[0]), TEST[1]), "trials": trials, "seconds": seconds}))
