"""A conv candidate's training on one core: our path against `model.fit`, both with oneDNN on."""

import argparse
import os
import time

import numpy as np

from app.supervision.supervisor import SLOT_ENVIRONMENT
from benchmarks.support.harness import print_table

EPOCHS, BATCH = 3, 32


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    os.environ.update(SLOT_ENVIRONMENT)
    import keras
    import tensorflow as tf

    from app.search.config import JobConfig
    from app.search.trial import Order
    from tests.support.networks import TYPES, chain, pipeline_of
    from workers.assignment import Assignment
    from workers.evaluation import evaluate
    from workers.networks import runtime
    from workers.networks.assembly import assemble

    runtime.configure()
    rng, config = np.random.default_rng(0), JobConfig(metric="accuracy")
    pipeline = pipeline_of(
        "image", rng.integers(0, 256, (4000, 28, 28, 1), "uint8"), rng.integers(0, 10, 4000)
    )
    x, y = pipeline.x[pipeline.splits.train] / np.float32(255), pipeline.y[pipeline.splits.train]

    def ours(genome: object) -> None:
        order = Order(number=1, candidate=1, rung="screening", epochs=EPOCHS)
        trial, _ = evaluate(Assignment(pipeline, config, TYPES, genome, order))
        assert trial.epochs == EPOCHS, trial.error

    def fit(genome: object) -> None:
        model = assemble(pipeline, genome, config, TYPES).model
        model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        model.fit(x, y, BATCH, EPOCHS, verbose=0)
        model.predict(pipeline.x[pipeline.splits.validation], verbose=0)

    rows = []
    for name, params in {
        "Conv2DMaxPool2DDropout": {"kernel_size": 3, "max_pool_flag": True, "dropout_flag": True},
        "ConvBlock": {"depth": 1, "pool_flag": True},
    }.items():
        genome, seconds = chain(*[(name, params | {"filters": filters}) for filters in (16, 32)]), []
        for train in (ours, fit):
            tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": train is ours})
            started = time.process_time()
            train(genome)
            seconds.append(time.process_time() - started)
        rows.append([name, *(f"{each:.1f}" for each in seconds), f"{seconds[1] / seconds[0]:.2f}"])
    print_table(["Two modules of", "Ours, CPU s", "model.fit, CPU s", "Ratio"], rows)
