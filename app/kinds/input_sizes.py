"""How much a prediction asks for, told before any input is parsed."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from app.datasets.profile import Profile
from neatwork.answers import values_in_an_answer

SMALL_WORK = 200_000
"""In values that go in and come out. It takes tens of milliseconds."""
SMALL_BYTES = 2**20
LEAST_WORK_OF_A_ROW = 500
WORK_OF_A_TEXT = 10_000
WORK_OF_A_PIECE = 12_500_000
VALUES_IN_A_PIECE = 2_000_000
"""Those that go in and come out are each a Python object for a while."""


@dataclass(frozen=True)
class Scale:
    """Of one model."""

    values: int
    """In one answer."""
    work: int
    """For one row, image or node."""
    rows_in_a_piece: int
    """Of a batch prediction."""
    graphs: str | None
    """What an answer is for: a `node` or a `graph`."""

    @classmethod
    def of(cls, profile: Profile) -> "Scale":
        values = values_in_an_answer(profile.model_dump(include={"labels", "targets"}))
        texts = sum(column.type == "text" for column in profile.columns)
        size = math.prod(profile.shape) + values
        work = max(LEAST_WORK_OF_A_ROW, size + WORK_OF_A_TEXT * texts)
        rows = max(1, min(WORK_OF_A_PIECE // work, VALUES_IN_A_PIECE // size))
        return cls(values, work, rows, profile.graphs.level if profile.graphs else None)

    def answers(self, inputs: list[Any]) -> int:
        return sum(map(node_count, inputs)) if self.graphs == "node" else len(inputs)

    def grouped(self, inputs: Iterable[Any]) -> Iterator[list[Any]]:
        """Into pieces. A graph is never divided."""
        piece: list[Any] = []
        rows = 0
        for item in inputs:
            own = node_count(item) if self.graphs else 1
            if piece and rows + own > self.rows_in_a_piece:
                yield piece
                piece, rows = [], 0
            piece.append(item)
            rows += own
        if piece:
            yield piece

    def is_small(self, inputs: list[Any], request_bytes: int) -> bool:
        if self.graphs:
            return sum(map(node_count, inputs)) * self.work <= SMALL_WORK and request_bytes <= SMALL_BYTES
        return len(inputs) == 1 or (len(inputs) * self.work <= SMALL_WORK and request_bytes <= SMALL_BYTES)


def node_count(item: Any) -> int:
    """As far as a graph says so. Parsing refuses one that does not."""
    for key in ("nodes", "x", "node_attributes", "node_labels", "node_count"):
        match item.get(key) if isinstance(item, dict) else None:
            case list(nodes):
                return len(nodes)
            case {"shape": [count, _]} | (int() as count):
                with suppress(TypeError, ValueError, OverflowError):
                    return max(1, int(float(count)))
    return 1
