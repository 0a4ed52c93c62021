"""Building a network before deciding whether it may have its memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
from keras.src.backend.common import global_state


@contextmanager
def weights_deferred(*, allocate: bool = True) -> Iterator[None]:
    """Weights made in the block get their values as it ends, unless it raises or `allocate` is off."""
    try:
        with keras.StatelessScope(initialize_variables=False) as scope:
            yield
            scope.initialize_variables = allocate
    finally:
        global_state.set_global_attribute("uninitialized_variables", [])
