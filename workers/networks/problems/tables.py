"""Named columns of numbers, booleans, dates and categories, possibly with gaps."""

import keyword
import re
import unicodedata
from functools import cached_property
from itertools import chain, count
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from app.datasets.profile import Array, Data
from app.datasets.splits import Splits
from app.evolution.genes import Params
from app.modules.layers import Tensor
from workers.networks.problems.problem import Problem
from workers.networks.problems.vectors import NumberEncoding, columns, joined

MOST_VALUES_OF_A_CATEGORY = 256
MOST_ONE_HOT_FEATURES = 1024
VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")
DAY, WEEK, YEAR = 1.0, 7.0, 365.2425
VALUES = {
    "number": "a number; NaN for a gap",
    "boolean": "1 for true, 0 for false; NaN for a gap",
    "date": "days since 1970-01-01 00:00 UTC, with the time of day as a fraction; NaN for a gap",
    "category": "text, as in the vocabulary or as the upload spelled it; other text counts as a gap",
}


class TableProblem(Problem):
    """The stored form is the scaled numbers, then the dates' cycles, then positions in the vocabularies."""

    feed_genes = ("numeric_bins",)

    def __init__(self, data: Data, splits: Splits) -> None:
        super().__init__(data, splits)
        self.table, types = self.x, np.array([column.type for column in self.profile.columns])
        self.names = input_names([column.name for column in self.profile.columns])
        self.numeric = np.flatnonzero(types != "category")
        trained = self.table[splits.train]
        self.scaling = Scaling(trained[:, self.numeric], types[self.numeric] == "date")
        self.vocabularies = _vocabularies(trained, np.flatnonzero(types == "category"))
        parts = [self._positions(column, self.table[:, column]) for column in self.vocabularies]
        if len(self.numeric):
            parts.insert(0, self.scaling(self.table[:, self.numeric].astype("float64")).numpy())
        self.x = np.column_stack(parts)
        self.numbers_width = self.x.shape[1] - len(self.vocabularies)

    @cached_property
    def numbers(self) -> NumberEncoding:
        return NumberEncoding(self.x[self.splits.train, : self.numbers_width])

    def encode(self, stored: Tensor, genes: Params) -> Tensor:
        parts = []
        if self.numbers_width:
            numbers = columns(stored, np.arange(self.numbers_width))
            parts = self.numbers.encode(numbers, genes.get("numeric_bins", 0))
        return joined([*parts, self._one_hot(stored)] if self.vocabularies else parts)

    def raw_inputs(self) -> tuple[Any, Any]:
        inputs = [keras.Input((), name=name, dtype=self._dtype(at)) for at, name in enumerate(self.names)]
        parts = []
        if len(self.numeric):
            parts.append(self.scaling(ops.stack([inputs[column] for column in self.numeric], axis=1)))
        if self.vocabularies:
            parts.append(self._looked_up(inputs))
        return dict(zip(self.names, inputs, strict=True)), joined(parts)

    @classmethod
    def model_inputs(cls, description: dict[str, Any], parsed: dict[str, Array]) -> Any:
        return {
            each["name"]: parsed[each["column"]].astype(object if each["dtype"] == "string" else "float64")
            for each in description["inputs"]
        }

    def describe_inputs(self) -> list[dict[str, Any]]:
        return [
            {
                "name": self.names[at],
                "column": column.name,
                "type": column.type,
                "dtype": self._dtype(at),
                "shape": [],
                "values": VALUES[column.type],
            }
            | ({"vocabulary": self._vocabulary(at)} if at in self.vocabularies else {})
            for at, column in enumerate(self.profile.columns)
        ]

    def raw(self, rows: Array) -> Any:
        return {name: self._raw_column(at, self.table[rows, at]) for at, name in enumerate(self.names)}

    def _raw_column(self, column: int, values: Array) -> tf.Tensor:
        if column not in self.vocabularies:
            return tf.constant(values, tf.float64)
        return tf.constant(np.array([*self._categories(column), ""], object)[_codes(values)])

    def _dtype(self, column: int) -> str:
        return "string" if column in self.vocabularies else "float64"

    def _vocabulary(self, column: int) -> list[str]:
        return [self._categories(column)[code] for code in self.vocabularies[column]]

    def _categories(self, column: int) -> list[str]:
        return self.profile.columns[column].categories

    def _looked_up(self, inputs: list[Tensor]) -> Tensor:
        """From text to a spelling's number, and from that to a position in the vocabulary."""
        found, tables = [], []
        for column in self.vocabularies:
            spellings = self._spellings(column)
            found.append(_lookup(list(spellings))(inputs[column]))
            tables.append([0, *spellings.values()])
        starts = np.cumsum([0, *map(len, tables[:-1])])
        return ops.take(np.concatenate(tables, dtype="float32"), ops.stack(found, axis=1) + starts, axis=0)

    def _spellings(self, column: int) -> dict[str, float]:
        """Keras has no layer that trims text, so padded spellings are listed, each with its position."""
        spellings: dict[str, float] = {text: at for at, text in enumerate(self._vocabulary(column), 1)}
        if (variants := self.arrays.get(f"variants_{column}")) is not None:
            meant = self._positions(column, self.arrays[f"variant_categories_{column}"])
            spellings |= zip(variants[meant > 0].tolist(), meant[meant > 0].tolist(), strict=True)
        # The upload's reader skips the space in "a, b", and pandas does not.
        return {f" {text}": at for text, at in spellings.items()} | spellings

    def _positions(self, column: int, values: Array) -> Array:
        """In the vocabulary, counted from 1 as `StringLookup` does. 0 is unknown."""
        known = self.vocabularies[column]
        positions = np.zeros(len(self._categories(column)) + 1, "float32")
        positions[known] = np.arange(1, len(known) + 1)
        return positions[_codes(values)]

    def _one_hot(self, stored: Tensor) -> Tensor:
        """Unknown is all zeros: a feature of its own might never be trained, and would then add noise.

        Gaps count as unknown too, so that the delivered model reads every spelling of a gap alike.
        """
        sizes = [len(known) for known in self.vocabularies.values()]
        sources = np.repeat(self.numbers_width + np.arange(len(sizes)), sizes)
        positions = np.concatenate([np.arange(1, size + 1, dtype="float32") for size in sizes])
        return ops.cast(ops.equal(columns(stored, sources), positions), "float32")


class Scaling:
    """From float64, in which a timestamp keeps its digits, to values that float32 can hold."""

    def __init__(self, trained: Array, is_date: Array) -> None:
        values = np.ma.masked_invalid(trained.astype("float64"))
        mean, deviation = values.mean(0).filled(0), values.std(0).filled(0)
        self.scale = 1 / np.where(deviation > 0, deviation, 1)
        self.offset = -mean * self.scale
        self.cycles = [
            (column, period, phase)
            for column in np.flatnonzero(is_date)
            for period in _periods(values[:, column].compressed())
            for phase in (0, 0.25)
        ]

    def __call__(self, raw: Tensor) -> Tensor:
        parts = [ops.cast(_in_float64(raw, self.scale, self.offset), "float32")]
        if self.cycles:
            sources, periods, phases = map(np.array, zip(*self.cycles, strict=True))
            turns = _in_float64(columns(raw, sources), 1 / periods, phases)
            parts.append(ops.sin(ops.cast(turns - ops.floor(turns), "float32") * (2 * np.pi)))
        return joined(parts)


def _in_float64(x: Tensor, scale: Array, offset: Array) -> Tensor:
    return layers.Rescaling(scale.tolist(), offset.tolist(), dtype="float64")(x)


def _periods(days: Array) -> list[float]:
    """The cycles that the dates go round more than once, at varying points."""
    span = np.ptp(days) if len(days) else 0
    return [period for period in (DAY, WEEK, YEAR) if span > period and np.ptp(days % period) > 0]


def _codes(values: Array) -> Array:
    """Positions in a column's categories, and -1 for a gap."""
    return np.nan_to_num(values, nan=-1).astype(int)


def _vocabularies(trained: Array, category_columns: Array) -> dict[int, Array]:
    """For each column the codes that get a feature: those seen twice or more, the commonest first."""
    ranked, counts = {}, {}
    for column in category_columns.tolist():
        seen = np.bincount(_codes(trained[:, column]) + 1, minlength=2)[1:]
        ranked[column] = np.argsort(-seen, kind="stable")[:MOST_VALUES_OF_A_CATEGORY]
        counts[column] = seen[ranked[column]]
    every = np.sort(np.concatenate([[], *counts.values()]))[::-1]
    too_rare = max(every[MOST_ONE_HOT_FEATURES:], default=0) or 1
    return {column: ranked[column][: max(1, (counts[column] > too_rare).sum())] for column in ranked}


def _lookup(vocabulary: list[str]) -> keras.Layer:
    return layers.StringLookup(vocabulary=vocabulary, oov_token=unused("[UNK]", set(vocabulary)))


def input_names(column_names: list[str]) -> list[str]:
    """Names that Keras, SavedModel and ONNX all accept. A column keeps its own where it is one."""
    # A SavedModel's inputs become Python parameters beside `self`, with underscores for dots and hyphens.
    taken, names = {"self", *keyword.kwlist}, {}
    for name in sorted(column_names, key=lambda name: (not VALID_NAME.fullmatch(name), _plain(name) != name)):
        plain = unused(_plain(name), taken)
        names[name] = name if VALID_NAME.fullmatch(name) and plain == _plain(name) else plain
        taken.add(plain)
    return [names[name] for name in column_names]


def _plain(name: str) -> str:
    if not VALID_NAME.fullmatch(name):
        letters = (each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
        name = "_".join(re.findall(r"[A-Za-z0-9]+", "".join(letters)))
    return re.sub(r"[.-]", "_", name) if name[:1].isalpha() else f"column_{name}".rstrip("_")


def unused(name: str, taken: set[str]) -> str:
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)
