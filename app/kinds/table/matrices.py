"""A table's typed columns as the arrays of a data set, written to the temporary folder column by column."""

import json
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from app.datasets import scratch
from app.datasets.compact import CompactTable, narrowest
from app.datasets.profile import Array
from app.datasets.typed import Typed

Parts = Sequence[Sequence[Typed]]
"""The same columns in each of an upload's files."""


def table(parts: Parts) -> Array:
    return cast(Array, CompactTable(_columns(parts)))


def vectors(parts: Parts) -> Array:
    columns = _columns(parts)

    def rows(span: slice) -> Array:
        found = np.stack([column[span] for column in columns], -1, dtype="float32", casting="unsafe")
        scratch.release(columns[0])
        return found

    return scratch.joined(map(rows, scratch.spans(len(columns[0]), len(columns))))


def _columns(parts: Parts) -> list[Array]:
    file = scratch.Scratch()
    joined = (np.concatenate([each.values for each in column]) for column in zip(*parts, strict=True))
    return file.mapped([file.put(scratch.pieces(narrowest(values))) for values in joined])


def texts(parts: Parts) -> dict[str, Array]:
    """Each column of free text or messy categories, as a JSON list."""
    columns = {at: own for at, own in enumerate(zip(*parts, strict=True)) if own[0].texts}
    file = scratch.Scratch()
    places = [
        file.put(np.frombuffer(text.encode(), "uint8") for text in _json(own)) for own in columns.values()
    ]
    return {f"texts_{at}": each for at, each in zip(columns, file.mapped(places), strict=True)}


def _json(column: Sequence[Typed]) -> Iterator[str]:
    pieces = (piece for each in column if each.texts for piece in each.texts.pieces())
    for at, piece in enumerate(pieces):
        yield (", " if at else "[") + json.dumps(piece, ensure_ascii=False)[1:-1]
    yield "]"
