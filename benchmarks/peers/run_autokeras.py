"""AutoKeras's own task classes, with their default spaces and its default early stopping."""

import tempfile

import autokeras
import keras

# isort: split
import task

name = ("Image" if task.IMAGES else "StructuredData") + ("Classifier" if task.CLASSES else "Regressor")
with tempfile.TemporaryDirectory() as folder:
    search = getattr(autokeras, name)(max_trials=1000, directory=folder, seed=task.TASK["seed"])
    oracle = search.tuner.oracle
    task.when_time_is_up.append(lambda: setattr(oracle, "max_trials", len(oracle.trials)))
    # With stopping rules and validation data of ours, it skips a refit that the deadline would cut short.
    callbacks = [keras.callbacks.EarlyStopping(patience=10, min_delta=1e-4), task.Deadline()]
    search.fit(*task.TRAIN, epochs=1000, validation_data=task.VALIDATION, callbacks=callbacks, verbose=0)
    task.report(lambda x: search.predict(x, verbose=0).astype(float).reshape(-1, 1), len(oracle.trials))
