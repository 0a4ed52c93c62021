"""Every use of Keras's private parts. A new version of Keras needs these checked."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

Tensor = Any
Layer = Any


def producer(tensor: Tensor) -> Layer:
    return tensor._keras_history.operation


def sources(tensor: Tensor) -> list[Tensor]:
    """The inputs of the call that made it."""
    operation, call, _ = tensor._keras_history
    return list(operation._inbound_nodes[call].input_tensors)


def consumers(tensor: Tensor) -> list[Layer]:
    return [node.operation for node in producer(tensor)._outbound_nodes]


def is_shared(layer: Layer) -> bool:
    return len(layer._inbound_nodes) > 1


def nested_layers(model: Layer) -> list[Layer]:
    return list(model._flatten_layers())


def replace_variable(weight: Any, variable: Any) -> None:
    """Makes a Keras weight stand for another TensorFlow variable."""
    weight._value = variable


def remember_attribute_lists() -> None:
    """Keras means to, but under another key than it looks up. That doubles the time to save a model."""
    from keras.src.saving import saving_lib

    saving_lib.get_attr_skipset = cache(saving_lib.get_attr_skipset)


def download_into(folder: Path) -> None:
    """Moves Keras's home, without reading the settings there."""
    from keras.src.backend import config

    config._KERAS_DIR = str(folder)


def datasets_folder() -> Path:
    """As `keras.utils.get_file` chooses it."""
    from keras.src.backend import config

    home = Path(config.keras_home()).expanduser()
    return (home if os.access(home, os.W_OK) else Path("/tmp/.keras")) / "datasets"


@contextmanager
def weights_deferred(*, allocate: bool = True) -> Iterator[None]:
    """Weights made in the block get their values as it ends, unless it raises or `allocate` is off."""
    import keras
    from keras.src.backend.common import global_state

    try:
        with keras.StatelessScope(initialize_variables=False) as scope:
            yield
            scope.initialize_variables = allocate
    finally:
        global_state.set_global_attribute("uninitialized_variables", [])


@contextmanager
def called_as(layer: Layer, call: Callable[..., Tensor]) -> Iterator[None]:
    """In eager calls, this stands in for the layer's own work."""
    own, layer.call = layer.call, call
    try:
        yield
    finally:
        layer.call = own
