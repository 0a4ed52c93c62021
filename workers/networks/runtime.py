"""TensorFlow's settings for a slot. They must be made before its first operation."""

import gc
from importlib import import_module

import tensorflow as tf

from app.keras_internals import remember_attribute_lists


def configure() -> None:
    # One thread: gradients differ with the thread count, and a slot per core scales better anyway.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    # Grappler takes longer to optimise a small graph than its rewrites ever save.
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    for gpu in tf.config.list_physical_devices("GPU"):
        tf.config.experimental.set_memory_growth(gpu, True)
    remember_attribute_lists()


def warm_up() -> None:
    configure()
    import_module("workers.training")
    import_module("workers.delivery")
    # TensorFlow's half a million objects would otherwise be walked by every full collection.
    gc.freeze()
