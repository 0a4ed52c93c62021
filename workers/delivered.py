"""A delivered model, loaded from its file. It needs no database and no data set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np

from app.datasets.profile import Profile
from app.errors import Conflict, Invalid
from app.kinds.registry import kind_named
from app.modules import registry
from app.targets.base import Json
from app.targets.registry import BY_TASK
from workers.networks.export import is_custom


class Delivered:
    def __init__(self, path: Path, description: Json) -> None:
        self.description, self.profile = description, Profile.model_validate(description["profile"])
        self.kind, self.model = kind_named(self.profile.kind), load(path)
        self._run = self.kind.pipeline().runner(self.model)

    def answer(self, raw: list[Any]) -> Json:
        """The reply to a request for predictions."""
        inputs = self.kind.pipeline().model_inputs(self.description, self.kind.parse(self.profile, raw))
        if not np.isfinite(outputs := self._run(inputs)).all():
            raise Invalid("The values are too large for the model: its output is not finite.", "inputs")
        answers = BY_TASK[self.profile.task].answers(outputs, self.description)
        return answers | {"warnings": self.kind.pipeline().warnings(self.description, inputs)}


def load(path: Path) -> keras.Model:
    """Always in safe mode. Custom layers come from the module types installed on this worker."""
    registry.installed()
    custom = {each.__name__: each for each in _subclasses(keras.Layer) if is_custom(each)}
    try:
        return keras.saving.load_model(path, custom_objects=custom, compile=False)
    except (TypeError, ValueError) as error:
        cause = str(error).strip().splitlines()[-1].removeprefix("Exception encountered: ")[:300]
        raise Conflict(
            "The worker cannot load the model. It loads no Lambda layer, and a custom layer only if the file"
            f" of an installed module type defines it at its top level. Keras says: {cause}"
        ) from error


def _subclasses(parent: type) -> Iterator[type]:
    children: list[type] = parent.__subclasses__()
    for child in children:
        yield child
        yield from _subclasses(child)
