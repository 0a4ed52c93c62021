"""TensorFlow's settings for a slot. They must be made before its first operation."""

import gc
import time
import timeit
from functools import cache
from importlib import import_module

import numpy as np
import tensorflow as tf

from app.keras_internals import remember_attribute_lists


def configure() -> None:
    # One thread: gradients differ with the thread count, and a slot per core scales better anyway.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    # Grappler takes longer to optimise a small graph than its rewrites ever save.
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    # Some operations have no GPU kernel, such as RaggedRange.
    tf.config.set_soft_device_placement(True)
    for gpu in tf.config.list_physical_devices("GPU"):
        tf.config.experimental.set_memory_growth(gpu, True)
    remember_attribute_lists()


def warm_up() -> None:
    configure()
    import_module("workers.training")
    import_module("workers.delivery")
    # TensorFlow's half a million objects would otherwise be walked by every full collection.
    gc.freeze()


@cache
def gigaflops() -> float:
    """By the processor's time, as other slots may be starting too."""
    x = np.ones((512, 512), "float32")
    return 2e-9 * 512**3 * 4 / min(timeit.repeat(lambda: x @ x, timer=time.thread_time, repeat=3, number=4))
