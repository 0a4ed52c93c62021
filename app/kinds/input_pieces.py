"""A file to predict as pieces of parsed inputs. They hold what `Kind.parse` gives for the same inputs."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from app.datasets import archives, scratch
from app.datasets.formats import TABLES
from app.datasets.options import Options
from app.datasets.profile import Array, Profile
from app.errors import Invalid, quoted
from app.kinds import array_inputs, json_inputs
from app.kinds.arrays import ArrayKind
from app.kinds.base import File
from app.kinds.image import images, pixels
from app.kinds.input_sizes import Scale
from app.kinds.registry import kind_named
from app.kinds.table.inputs import NOTHING_TO_KEEP, TableToPredict

_PLACE = re.compile(r"^inputs\[([0-9]+)")


@dataclass(frozen=True)
class Piece:
    inputs: int
    parsed: dict[str, Array]
    names: dict[str, list[str]] = field(default_factory=dict)
    """The columns that tell its answers apart."""


@dataclass(frozen=True)
class Source:
    count: Callable[[], int]
    pieces: Callable[[int], Iterator[Piece]]
    """From the input of this number on."""


class InputPieces:
    """The file's `name` says whether it is JSON, and stands before the names of a zip's images."""

    def __init__(self, file: File, name: str, profile: Profile, options: Options, keep: list[str]) -> None:
        self._file, self._name, self._profile, self._options, self._keep = file, name, profile, options, keep
        self._kind, self._scale = kind_named(profile.kind), Scale.of(profile)

    def source(self) -> Source:
        profile, path, encoding = self._profile, self._file.path, self._options.encoding
        suffix = next((each for each in json_inputs.SUFFIXES if self._name.lower().endswith(each)), None)
        form = "json" if suffix else self._file.format
        is_table = form in TABLES and form in self._kind.formats and not (profile.series or profile.graphs)
        if self._keep and not (is_table and profile.columns):
            raise Invalid(NOTHING_TO_KEEP, "keep")
        if suffix:
            items = partial(json_inputs.read, path, suffix, encoding)
            return Source(partial(json_inputs.count, path, suffix, encoding), partial(self._of_items, items))
        if is_table:
            table = TableToPredict(self._file, profile, self._options, self._keep)
            return self._by_spans(len(table), partial(self._of_table, table))
        if form in ("npz", "npy") and not profile.graphs:
            x = array_inputs.loaded(self._file, profile)
            return self._by_spans(len(x), partial(self._of_array, x))
        if form == "zip" and profile.kind == "image":
            names = images.names_to_predict(path, encoding)
            return Source(names.__len__, partial(self._of_pictures, names))
        whole = self._kind.inputs_from(self._file, profile, self._options)
        return Source(whole.__len__, partial(self._of_items, lambda: whole))

    def _spans(self, count: int, start: int) -> Iterator[slice]:
        step = self._scale.rows_in_a_piece
        return (slice(at, min(at + step, count)) for at in range(start, count, step))

    def _by_spans(self, count: int, piece: Callable[[slice], Piece]) -> Source:
        return Source(lambda: count, lambda start: map(piece, self._spans(count, start)))

    def _of_items(self, items: Callable[[], Iterable[Any]], start: int) -> Iterator[Piece]:
        for inputs in self._scale.grouped(islice(items(), start, None)):
            with _counted_from(start):
                parsed = self._kind.parse(self._profile, inputs)
            yield Piece(len(inputs), parsed, self._kind.answer_names(self._profile, inputs))
            start += len(inputs)

    def _of_table(self, table: TableToPredict, rows: slice) -> Piece:
        parsed = table.parsed(rows)
        if isinstance(self._kind, ArrayKind):
            x = np.column_stack(list(parsed.values())).reshape(-1, *self._profile.shape)
            with _counted_from(rows.start):
                parsed = {"x": self._kind.as_input(x, "inputs")}
        return Piece(rows.stop - rows.start, parsed, table.kept(rows))

    def _of_array(self, whole: Array, rows: slice) -> Piece:
        x = np.array(whole[rows])
        scratch.release(whole)
        with _counted_from(rows.start):
            if isinstance(self._kind, ArrayKind) and list(x.shape[1:]) == self._profile.shape:
                return Piece(len(x), {"x": self._kind.as_input(x, "inputs")})
            inputs = array_inputs.listed(array_inputs.as_float32(x, "inputs", gaps=True))
            return Piece(len(x), self._kind.parse(self._profile, inputs))

    def _of_pictures(self, names: list[str], start: int) -> Iterator[Piece]:
        def scaled(name: str) -> Array:
            with archive.open(name) as picture:
                return pixels.scaled(self._profile, picture, quoted(name))

        with archives.open_named(self._file.path, self._options.encoding) as archive:
            for own in map(names.__getitem__, self._spans(len(names), start)):
                origins = [f"{self._name}/{name}" for name in own]
                yield Piece(len(own), {"x": np.stack(list(map(scaled, own)))}, {"file": origins})


@contextmanager
def _counted_from(start: int) -> Iterator[None]:
    """An error names an input by its place in the piece. The user needs its place in the file."""

    def moved(text: str) -> str:
        return _PLACE.sub(lambda found: f"inputs[{start + int(found[1])}", text)

    try:
        yield
    except Invalid as error:
        raise Invalid(moved(error.cause), error.field and moved(error.field)) from error
