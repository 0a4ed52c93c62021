"""KerasTuner's random search over 1 to 3 dense or conv layers, dropout and the learning rate."""

import tempfile

import keras
import keras_tuner
from keras import layers

# isort: split
import task


def build(choices):
    stack = [keras.Input(task.TRAIN[0].shape[1:])]
    for depth in range(choices.Int("layers", 1, 3)):
        if task.IMAGES:
            filters = choices.Choice(f"filters_{depth}", [16, 32, 64])
            stack += [layers.Conv2D(filters, 3, padding="same", activation="relu"), layers.MaxPooling2D(2)]
        else:
            stack.append(layers.Dense(choices.Int(f"units_{depth}", 32, 256, step=32), "relu"))
    stack += [layers.Flatten(), layers.Dropout(choices.Choice("dropout", [0.0, 0.1, 0.25, 0.5]))]
    model = keras.Sequential([*stack, layers.Dense(task.CLASSES or 1, "softmax" if task.CLASSES else None)])
    optimizer = keras.optimizers.Adam(choices.Float("learning_rate", 3e-4, 1e-2, sampling="log"))
    model.compile(optimizer, task.LOSS, metrics=["accuracy"] if task.CLASSES else [])
    return model


with tempfile.TemporaryDirectory() as folder:
    objective = "val_accuracy" if task.CLASSES else "val_loss"
    search = keras_tuner.RandomSearch(build, objective, 1000, task.TASK["seed"], directory=folder)
    task.when_time_is_up.append(lambda: setattr(search.oracle, "max_trials", len(search.oracle.trials)))
    callbacks = [keras.callbacks.EarlyStopping(patience=3), task.Deadline()]
    search.search(
        *task.TRAIN, batch_size=64, epochs=30, validation_data=task.VALIDATION, callbacks=callbacks, verbose=0
    )
    task.report(lambda x: search.get_best_models()[0].predict(x, verbose=0), len(search.oracle.trials))
