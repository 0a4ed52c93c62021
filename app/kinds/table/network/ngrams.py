"""Which short runs of words, or of characters, a text holds."""

import string
from collections import Counter
from functools import cached_property
from typing import Any, Literal

import numpy as np
import tensorflow as tf
from keras import layers, ops
from scipy import sparse

from app.datasets.profile import Array
from app.modules.layers import Tensor

Unit = Literal["words", "characters"]
SETTINGS: dict[Unit, dict[str, Any]] = {
    "words": {"standardize": "lower_and_strip_punctuation", "split": "whitespace", "ngrams": (1, 2)},
    "characters": {"standardize": "lower", "split": "character", "ngrams": (2, 3, 4, 5)},
}
MOST_CHARACTERS_COUNTED = {"words": 5_000_000, "characters": 500_000}
FEWEST_TEXTS = 2
"""For a term. What only one row says stays out of the delivered model."""
LONGEST_TERM = 60
ROWS_AT_ONCE = 1024


def terms(text: str, unit: Unit) -> set[str]:
    """As `TextVectorization` finds them: its case, punctuation and spaces are those of ASCII."""
    lower = text.encode().lower()
    if unit == "words":
        parts = [word.decode() for word in lower.translate(None, string.punctuation.encode()).split()]
    else:
        parts = list(lower.decode())
    sizes = SETTINGS[unit]["ngrams"]
    return {" ".join(parts[at : at + size]) for size in sizes for at in range(len(parts) - size + 1)}


class NGrams:
    """A row has a feature for each known term, and a first for all others. Its length is 1."""

    def __init__(self, texts: Array, known_rows: Array, unit: Unit, most: int) -> None:
        self.texts, self.unit, self._applied = texts, unit, (None, None)
        known = texts[np.random.default_rng(0).permutation(known_rows)]
        sample = known[: np.searchsorted(np.cumsum(list(map(len, known))), MOST_CHARACTERS_COUNTED[unit]) + 1]
        counts = Counter(term for text in sample for term in terms(text, unit))
        usable = [
            t for t, n in counts.items() if n >= FEWEST_TEXTS and len(t) <= LONGEST_TERM and "\0" not in t
        ]
        # The layer refuses an empty vocabulary. No text has a term in capitals.
        self.vocabulary = sorted(usable, key=lambda term: (-counts[term], term))[:most] or ["NONE"]

    @cached_property
    def matrix(self) -> sparse.csr_array:
        layer, parts = self._layer(output_mode="int", ragged=True), []
        for at in range(0, len(self.texts), ROWS_AT_ONCE):
            found = layer(tf.constant(self.texts[at : at + ROWS_AT_ONCE]))
            # Here the ids count from 1, as 0 is for padding.
            ids, starts = (found.values - 1).numpy().astype("int32"), found.row_splits.numpy().astype("int32")
            shape = len(starts) - 1, len(self.vocabulary) + 1
            parts.append(sparse.csr_array((np.ones(len(ids), "float32"), ids, starts), shape))
            parts[-1].sum_duplicates()
        matrix = sparse.vstack(parts, format="csr")
        counts = np.diff(matrix.indptr)
        matrix.data = np.repeat(np.maximum(counts, 1).astype("float32") ** -0.5, counts)
        return matrix

    def layers(self, x: Tensor) -> Tensor:
        """All that read one input share them, so that a model holds the vocabulary once."""
        if self._applied[0] is not x:
            # Before 3.16, Keras cannot normalise integers.
            held = ops.cast(self._layer(output_mode="multi_hot")(x), "float32")
            self._applied = x, layers.UnitNormalization()(held)
        return self._applied[1]

    def _layer(self, **output: Any) -> Any:
        return layers.TextVectorization(vocabulary=self.vocabulary, **SETTINGS[self.unit], **output)
