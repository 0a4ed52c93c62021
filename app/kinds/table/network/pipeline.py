"""Named columns of numbers, booleans, dates, times, categories and free text, possibly with gaps."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from app.datasets import association
from app.datasets.profile import Array, Data
from app.datasets.splits import Splits, folds
from app.evolution.genes import Params
from app.kinds import plain_features
from app.kinds.feed import Feed, RowFeed
from app.kinds.pipeline import Pipeline, value_range
from app.kinds.table import tokens
from app.kinds.table.network import calling, crosses, large, lookups, one_hot_values
from app.kinds.table.network.crosses import Cross
from app.kinds.table.network.effects import FOLDS, Effects, looked_up
from app.kinds.table.network.input_names import input_names
from app.kinds.table.network.ngrams import NGrams, Unit
from app.kinds.table.network.number_encoding import (
    FARTHEST_OUTLIER,
    NumberEncoding,
    columns,
    joined,
    with_learnt_scales,
)
from app.kinds.table.network.table_numbers import Scaling, in_steps, needs_more_digits, rounded
from app.kinds.table.network.text_effects import TextEffects
from app.modules.base import Context
from app.modules.layers import Tensor
from app.targets.base import Fitting
from app.targets.linear import Matrix

MOST_ONE_HOT_VALUES_FOR_TREES = 2**25
"""A network encodes a large table batch by batch, but a forest needs it whole."""
MOST_TERMS = 50_000
MOST_WEIGHTS_OF_TERMS = 1_500_000
FEWEST_WORDS = 5
"""Shorter texts, and those without spaces, have their effect by their characters."""
WITHOUT_TEXT = {"text_effects": False}
VALUES = {
    "text": 'free text, as it is; "" for a gap',
    "number": "a number; NaN for a gap",
    "boolean": "1 for true, 0 for false; NaN for a gap",
    "date": "days since 1970-01-01 00:00 UTC, with the time of day as a fraction; NaN for a gap",
    "time": "seconds, since midnight or of the duration; NaN for a gap",
    "category": "text, as in the vocabulary or as the upload spelled it; other text counts as a gap",
}


class TablePipeline(Pipeline):
    """The stored form is scaled numbers, cycles, texts' and categories' effects, and one-hot positions.

    Inside, a category or a numeric code is its place among the column's values, from 1. 0 is unknown.
    """

    feed_genes = ("numeric_bins", "scaling", "categories")
    values_at_once = 2**21

    def __init__(self, data: Data, splits: Splits, fitting: Fitting) -> None:
        test = splits.test
        if data.profile.text_columns and fitting.sample_rows:
            data, splits = large.only_a_sample(data, splits, fitting.sample_rows)
        super().__init__(data, splits, fitting)
        self.is_large, self.test_rows_of_the_upload = self.is_large and not self.profile.text_columns, test
        self.table, self.columns = self.x, self.profile.columns
        self.held = self.sample if self.is_large else np.arange(len(self.table))
        """The rows whose stored form is computed at the start."""
        self.names = input_names([column.name for column in self.columns])
        self.numeric = [
            at for at, column in enumerate(self.columns) if column.type not in ("category", "text")
        ]
        self.categorical = [at for at, column in enumerate(self.columns) if column.type == "category"]
        self.texts = data.texts()
        self.free_texts = {at: own for at, own in self.texts.items() if at not in self.categorical}
        self._ngrams: dict[tuple[int, Unit], NGrams] = {}
        self.rows_at_once = calling.ROWS_OF_TEXT_AT_ONCE if self.texts else self.rows_at_once
        self.known_rows = self.input_rows() if fitting.category_effects else self.input_training_rows()
        self.codes = self._numeric_codes() if fitting.category_effects else {}
        self.precise = {at for at in self.numeric if self._is_precise(at)}
        self.one_hot, self.leftovers = one_hot_values.chosen(
            {at: self._counts(at) for at in self.categorical}, bool(fitting.category_effects)
        )
        graded = [
            at for at in self.categorical if at in self.leftovers or np.count_nonzero(self._counts(at)) > 2
        ]
        self.with_effects = [*graded, *self.codes] if fitting.category_effects else []
        self.scaling = Scaling(
            self._numbers(self.input_training_rows()), [self.columns[at] for at in self.numeric]
        )
        numbers = self._scaled_numbers(self.held)
        self.crosses: list[Cross] = []
        none = numbers[:, :0]
        parts = [
            numbers,
            self._text_effects_learnt_from(splits.train) if self.texts else none,
            self._effects(numbers) if self.with_effects else none,
        ]
        ends = np.cumsum([part.shape[1] for part in parts])
        self.plain_width = numbers.shape[1]
        self.text_columns, self.effect_columns = np.arange(*ends[:2]), np.arange(*ends[1:])
        self.numbers_width = int(ends[-1])
        self.x = self._held_x = np.column_stack([*parts, *self._one_hot_positions(self.held)])
        if self.is_large:
            self.x = cast(Array, large.Computed(self._stored_form, (len(self.table), self.x.shape[1])))
        self._by_fold: dict[int, tf.Tensor] = {}

    def _stored_form(self, rows: Array) -> Array:
        """Of a large table."""
        places = np.minimum(self._among_held(rows), len(self.held) - 1)
        x, outside = self._held_x[places], self.held[places] != rows
        if len(others := rows[outside]):
            effects = [self._looked_up_effects(others)] if self.with_effects else []
            x[outside] = np.column_stack(
                [self._scaled_numbers(others), *effects, *self._one_hot_positions(others)]
            )
        return x

    def _among_held(self, rows: Array) -> Array:
        return np.searchsorted(self.held, rows)

    def _numeric_codes(self) -> dict[int, Array]:
        """The sorted values of the number columns that are codes. They stay numbers too."""
        train, found = self.sample, {}
        y, classes = self.data.lead
        outcomes = association.outcomes(y[train], classes)
        for at, column in enumerate(self.columns):
            if column.type == "number" and association.are_codes(
                column.name, self.table[train, at], outcomes
            ):
                values = self.table[self.known_rows, at]
                found[at] = np.unique(values[~np.isnan(values)])
        return found

    def _is_precise(self, at: int) -> bool:
        if at in self.codes:
            return bool((rounded(self.codes[at]) != self.codes[at]).any())
        return needs_more_digits(self.table[self.input_training_rows(), at])

    def _places(self, at: int, rows: Array) -> Array:
        values = self.table[rows, at]
        if (known := self.codes.get(at)) is None:
            return np.where(np.isnan(values), 0, values + 1).astype("int32")
        return lookups.places_among(known, values)

    def _counts(self, at: int) -> Array:
        """Of each category, in the rows that the model knows."""
        return np.bincount(self._places(at, self.known_rows), minlength=len(self.columns[at].categories) + 1)[
            1:
        ]

    def _numbers(self, rows: Array) -> Array:
        values = np.empty((len(rows), len(self.numeric)), order="F")
        for place, at in enumerate(self.numeric):
            values[:, place] = self.table[rows, at] if at in self.precise else rounded(self.table[rows, at])
        return values

    def _scaled_numbers(self, rows: Array) -> Array:
        return np.asarray(
            self.scaling(self._numbers(rows)) if self.numeric else self._numbers(rows), "float32"
        )

    def _one_hot_positions(self, rows: Array) -> list[Array]:
        return [self._positions(at)[self._places(at, rows)] for at in self.categorical]

    def ngrams(self, at: int, unit: Unit) -> NGrams:
        if (at, unit) not in self._ngrams:
            most = min(MOST_TERMS, MOST_WEIGHTS_OF_TERMS // self.target.width // len(self.texts))
            self._ngrams[at, unit] = NGrams(self.texts[at], self.input_rows(), unit, most)
        return self._ngrams[at, unit]

    @cached_property
    def text_effects(self) -> TextEffects:
        def unit(texts: Array) -> Unit:
            counts = [len(text.split()) for text in texts[self.splits.train[:1000]] if text]
            return "words" if sum(counts) >= FEWEST_WORDS * len(counts) else "characters"

        ngrams = [self.ngrams(at, unit(texts)) for at, texts in self.texts.items()]
        return TextEffects(ngrams, self.target.outcomes(self.y))

    def _text_effects_learnt_from(self, rows: Array) -> Array:
        return self.text_effects.features(rows, folds(self.data, rows, FOLDS, 0))

    def _effects(self, numbers: Array) -> Array:
        scores = np.clip(np.nan_to_num(numbers), -FARTHEST_OUTLIER, FARTHEST_OUTLIER)
        quantities = np.delete(scores, [self.numeric.index(at) for at in self.codes], axis=1)
        places = [self._places(at, self.held) for at in self.with_effects]
        alone = Effects(places, quantities, self.target.outcomes(self.y[self.held if self.is_large else ...]))
        self.crosses = crosses.found(alone, self._among_held(self.sample), self._among_held(self.known_rows))
        crossed = [each.places(places) for each in self.crosses]
        self.effects = replace(alone, codes=places + crossed, crosses=len(crossed))
        features = self._effects_learnt_from(self.sample)
        # A network has learnt nothing of a feature that never varied, so that must stay 0.
        self.varied = features[self._among_held(self.sample)].any(0)
        varied: Array = features * self.varied
        return varied

    def _effects_learnt_from(self, rows: Array) -> Array:
        return self.effects.features(self._among_held(rows), folds(self.data, rows, FOLDS, 0))

    def _looked_up_effects(self, rows: Array) -> Array:
        """Of rows outside the sample. One whose group is in it takes the effects that left that group out."""
        places = [self._places(at, rows) for at in self.with_effects]
        places += [each.places(places) for each in self.crosses]
        features = looked_up(self._effect_tables, places)
        for groups, tables in self._effects_without_groups:
            own = np.isin(self.arrays["group"][rows], groups)
            features[own] = looked_up(tables, [each[own] for each in places]) * self.varied
        return features

    @cached_property
    def _effects_without_groups(self) -> list[tuple[Array, list[Array]]]:
        """For each fold of the sample, its groups and the tables of the other folds."""
        if "group" not in self.arrays:
            return []
        own, groups = folds(self.data, self.sample, FOLDS, 0), self.arrays["group"][self.sample]
        return [
            (np.unique(groups[own == fold]), self.effects.tables(np.flatnonzero(own != fold)))
            for fold in (np.unique(own) if own.any() else [])
        ]

    @cached_property
    def _effect_tables(self) -> list[Array]:
        """Of the delivered model."""
        tables = self.effects.tables(self._among_held(self.sample if self.is_large else self.refit_rows()))
        return [table * own for table, own in zip(tables, np.split(self.varied, len(tables)), strict=True)]

    def stored(self, fold: int) -> tf.Tensor:
        """No effect may know the targets that the fold holds out."""
        if not (fold and (self.with_effects or self.texts)):
            return super().stored(fold)
        if fold not in self._by_fold:
            x, learnt = self.x.astype("float32"), self.folds[fold].learnt
            if self.with_effects:
                x[:, self.effect_columns] = self._effects_learnt_from(learnt) * self.varied
            if self.texts:
                x[:, self.text_columns] = self._text_effects_learnt_from(learnt)
            self._by_fold[fold] = tf.constant(x)
        return self._by_fold[fold]

    def make_feed(self, genes: Params) -> Feed:
        if len(self.folds) == 1:
            return super().make_feed(genes)
        return RowFeed(self.stored(0), self.targets(genes), self.encoder(genes), changing=True)

    def feed(self, genes: Params, fold: int = 0) -> Feed:
        feed = super().feed(genes, fold)
        if len(self.folds) > 1:
            cast(RowFeed, feed).show(self.stored(fold))
        return feed

    def _positions(self, at: int) -> Array:
        """From a category's place to its position among the one-hot values, from 1."""
        positions = np.zeros(len(self.columns[at].categories) + 1, "float32")
        positions[self.one_hot[at] + 1] = np.arange(1, len(self.one_hot[at]) + 1)
        return positions

    def _chosen(self, genes: Params) -> tuple[Array, list[int]]:
        """The stored columns that a model reads as numbers, and the table's columns that it reads one-hot."""
        how = genes.get("categories", "one_hot")
        needed = [how != "one_hot" or at in self.leftovers or at in self.codes for at in self.with_effects]
        needed += [True] * len(self.crosses)
        unused = (
            self.effect_columns[~np.repeat(needed, len(self.effect_columns) // len(needed))] if needed else []
        )
        one_hot = [at for at in self.categorical if how != "effects" or at not in self.with_effects]
        unused = [*unused, *([] if genes.get("text_effects", True) else self.text_columns)]
        return np.setdiff1d(np.arange(self.numbers_width), unused), one_hot

    def encode(self, stored: Tensor, genes: Params) -> Tensor:
        (numbers, one_hot), parts = self._chosen(genes), []
        if len(numbers):
            encoding = NumberEncoding(self._held_x[np.ix_(self._among_held(self.encoding_rows()), numbers)])
            parts = encoding.encode(
                columns(stored, numbers), genes, np.isin(numbers, self.effect_columns).sum()
            )
        return joined([*parts, self._one_hot(stored, one_hot)] if one_hot else parts)

    def tree_features(self, stored: Tensor, genes: Params) -> Tensor:
        unwieldy = len(self.x) * sum(map(len, self.one_hot.values())) > MOST_ONE_HOT_VALUES_FOR_TREES
        numbers, one_hot = self._chosen({"categories": "effects"} if unwieldy else genes)
        waves = np.setdiff1d(numbers[numbers >= len(self.numeric)], self.effect_columns)
        parts = [columns(stored, plain)] if len(plain := np.setdiff1d(numbers, waves)) else []
        parts += [in_steps(columns(stored, waves))] if len(waves) else []
        return joined([*parts, self._one_hot(stored, one_hot)] if one_hot else parts)

    def linear_features(self, learnt: Array) -> Callable[[Array], list[Matrix]]:
        """Numbers, a feature for each category and code, and each free text's terms."""
        scores = plain_features.standard_scores(self._scaled_numbers(learnt))
        sizes = {at: len(self.columns[at].categories) + 1 for at in self.categorical}
        sizes |= {at: len(known) + 1 for at, known in self.codes.items()}
        ngrams = zip(self.texts, self.text_effects.ngrams if self.texts else [], strict=True)
        terms = [
            plain_features.by_rarity(each.matrix, learnt) for at, each in ngrams if at in self.free_texts
        ]

        def read(rows: Array) -> list[Matrix]:
            places = [self._places(at, rows) for at in sizes]
            one_hot = [plain_features.one_hot(places, list(sizes.values()))] if places else []
            return [scores(self._scaled_numbers(rows)), *one_hot, *(each[rows] for each in terms)]

        return read

    def linear_size(self) -> tuple[float, float]:
        terms = sum(each.matrix.nnz for each in self.text_effects.ngrams) if self.free_texts else 0
        return self.plain_width, len(self.categorical) + len(self.codes) + terms / len(self.x)

    def network_inputs(self, genes: Params) -> tuple[Any, Tensor, Context]:
        inputs, x, context = super().network_inputs(genes)
        return inputs, with_learnt_scales(x) if genes.get("feature_scales_flag") else x, context

    def _one_hot(self, stored: Tensor, chosen: list[int]) -> Tensor:
        """Unknown is all zeros: a feature of its own might never be trained, and would then add noise.

        Gaps count as unknown too, so that the delivered model reads every spelling of a gap alike.
        """
        sizes = [len(self.one_hot[at]) for at in chosen]
        sources = np.repeat([self.numbers_width + self.categorical.index(at) for at in chosen], sizes)
        positions = np.concatenate([np.arange(1, size + 1, dtype="float32") for size in sizes])
        return ops.cast(ops.equal(columns(stored, sources), positions), "float32")

    def raw_inputs(self) -> tuple[Any, Any]:
        inputs = [
            keras.Input(self._shape(at), name=name, dtype=self._dtype(at))
            for at, name in enumerate(self.names)
        ]
        parts, places = [], []
        if self.categorical:
            codes = lookups.of_texts(
                [inputs[at] for at in self.categorical], list(map(self._spellings, self.categorical))
            )
            if wanted := [self.categorical.index(at) for at in self.with_effects if at not in self.codes]:
                places.append(columns(codes, np.array(wanted)))
        if self.numeric:
            parts.append(self.scaling(numbers := self._raw_numbers(inputs)))
            if self.codes:
                coded = columns(numbers, np.array([self.numeric.index(at) for at in self.codes]))
                places.append(lookups.of_numbers(coded, list(self.codes.values())))
        if self.texts:
            parts.append(self.text_effects.layers([inputs[at] for at in self.texts], self.refit_rows()))
        if places:
            every = crosses.appended(self.crosses, ops.concatenate(places, axis=1))
            parts.append(lookups.rows_of(self._effect_tables, every))
        if self.categorical:
            parts.append(lookups.rows_of([self._positions(at)[:, None] for at in self.categorical], codes))
        return dict(zip(self.names, inputs, strict=True)), joined(parts)

    def _raw_numbers(self, inputs: list[Tensor]) -> Tensor:
        """Each part is rounded as `predict` would, so that calling the model gives the same answers."""

        def stacked(parts: list[Tensor]) -> Tensor:
            # ONNX's optimiser would merge two casts that nothing parts.
            narrow = columns(ops.cast(ops.stack(parts, axis=1), "float32"), np.arange(len(parts)))
            return ops.cast(narrow, "float64")

        coarse = stacked([inputs[at][:, 0] if at in self.precise else inputs[at] for at in self.numeric])
        if not self.precise:
            return coarse
        zeros = ops.zeros_like(coarse[:, 0])
        return coarse + stacked([inputs[at][:, 1] if at in self.precise else zeros for at in self.numeric])

    def _spellings(self, at: int) -> dict[str, int]:
        """Keras has no layer that trims text, so padded spellings are listed, each with its place."""
        known, categories = self._known(at), self.columns[at].categories
        spellings = {categories[code]: code + 1 for code in known.tolist()}
        if (variants := self.arrays.get(f"variants_{at}")) is not None:
            kept = np.isin(meant := self.arrays[f"variant_categories_{at}"], known)
            spellings |= zip(variants[kept].tolist(), (meant[kept] + 1).tolist(), strict=True)
        # The upload's reader skips the space in "a, b", and pandas does not.
        return {f" {text}": place for text, place in spellings.items()} | spellings

    def _known(self, at: int) -> Array:
        return np.flatnonzero(self._counts(at)) if at in self.with_effects else self.one_hot[at]

    @classmethod
    def model_inputs(cls, description: dict[str, Any], parsed: dict[str, Array]) -> Any:
        inputs = {
            each["name"]: calling.as_input(parsed[each["column"]], each) for each in description["inputs"]
        }
        if wanted := description.get("tokens"):
            inputs |= tokens.of(
                wanted["tokenizer"], {name: inputs[own] for name, own in wanted["inputs"].items()}
            )
        return inputs

    @classmethod
    def runner(cls, model: keras.Model) -> Callable[[Any], Array]:
        return calling.runner(model)

    def describe_inputs(self) -> list[dict[str, Any]]:
        return [
            {
                "name": self.names[at],
                "column": column.name,
                "type": column.type,
                "dtype": self._dtype(at),
                "shape": self._shape(at),
                "values": VALUES[column.type]
                + "; as its nearest float32, then the rest" * (at in self.precise),
            }
            | self._familiar(at)
            for at, column in enumerate(self.columns)
        ]

    def _familiar(self, at: int) -> dict[str, Any]:
        if at in self.codes:
            return {"vocabulary": self.codes[at].astype("int64").tolist()}
        if at in self.one_hot:
            return {"vocabulary": [self.columns[at].categories[code] for code in self._known(at)]}
        return {} if at in self.texts else {"range": value_range(self.table[self.known_rows, at])}

    def raw(self, rows: Array) -> Any:
        return {name: tf.constant(self._raw_column(at, rows)) for at, name in enumerate(self.names)}

    def _raw_column(self, at: int, rows: Array) -> Array:
        if at in self.texts:
            return np.asarray(self.texts[at][rows])
        if at in self.one_hot:
            return np.array(["", *self.columns[at].categories], object)[self._places(at, rows)]
        return calling.as_input(self.table[rows, at], {"dtype": "float64", "shape": self._shape(at)})

    def _dtype(self, at: int) -> str:
        return "string" if at in self.one_hot or at in self.texts else "float64"

    def _shape(self, at: int) -> list[int]:
        return [2] if at in self.precise else []
