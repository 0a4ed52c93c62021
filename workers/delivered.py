"""A delivered model, loaded from its file. It needs no database and no data set."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np

from app.datasets.profile import Array, Profile
from app.errors import Conflict, Invalid
from app.kinds.registry import kind_named
from app.modules import registry
from app.targets.base import Answer, Json
from app.targets.registry import BY_TASK
from workers.contributions import Walks
from workers.networks.export import is_custom


class Delivered:
    def __init__(self, path: Path, description: Json) -> None:
        self.description, self.profile = description, Profile.model_validate(description["profile"])
        self.kind, self.model = kind_named(self.profile.kind), load(path)
        self._run, self._target = self.kind.pipeline().runner(self.model), BY_TASK[self.profile.task]

    def answer(self, inputs: list[Any], threshold: float | None = None, explain: bool = False) -> Json:
        """The reply to a request for predictions."""
        if explain:
            self._walks.check_count(len(inputs), len(self.profile.targets) or 1)
        return self.answer_parsed(self.kind.parse(self.profile, inputs), threshold, explain)

    def answer_parsed(self, parsed: dict[str, Array], threshold: float | None, explain: bool = False) -> Json:
        description = self.description if threshold is None else self._with_threshold(threshold)
        outputs = self._checked(given := self.kind.pipeline().model_inputs(description, parsed))
        answers = self._target.answers(outputs, description)
        answers["warnings"] = self.kind.pipeline().warnings(description, given)
        return answers | (self._explained(parsed, outputs, description) if explain else {})

    def outputs(self, parsed: dict[str, Array]) -> Array:
        return self._checked(self.kind.pipeline().model_inputs(self.description, parsed))

    def _checked(self, given: Any) -> Array:
        if not np.isfinite(outputs := self._run(given)).all():
            raise Invalid("The values are too large for the model: its output is not finite.", "inputs")
        return np.asarray(outputs)

    def _with_threshold(self, threshold: float) -> Json:
        if not 0 <= threshold <= 1:
            raise Invalid(f"It is a probability, from 0 to 1, not {threshold}.", "threshold")
        return self._target.with_threshold(self.description, threshold)

    @cached_property
    def _walks(self) -> Walks:
        if (columns := self.kind.columns(self.profile)) is None or not columns.plain:
            raise Invalid("It applies to rows of columns, as a table or a vector has them.", "explain")
        return Walks(columns, self.description)

    def _explained(self, parsed: dict[str, Array], outputs: Array, description: Json) -> Json:
        rows = zip(*self._walks.columns.cells(parsed), strict=True)
        each = [self._one(list(row), own, description) for row, own in zip(rows, outputs, strict=True)]
        return {"contributions": [own for own, _ in each], "base_values": [base for _, base in each]}

    def _one(self, row: list[Any], output: Array, description: Json) -> tuple[Any, Any]:
        walks = self._walks
        effects, typical = walks.effects(lambda cells: self.outputs(walks.columns.parsed(cells)), row)

        def contributions(answer: Answer) -> list[Json]:
            return walks.listed(row, answer.sign * effects[:, answer.column])

        def base_value(answer: Answer) -> float:
            return float(answer.offset + answer.sign * typical[answer.column])

        return (
            self._target.answered(output, description, contributions),
            self._target.answered(output, description, base_value),
        )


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
