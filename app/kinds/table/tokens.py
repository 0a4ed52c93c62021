"""Texts as a sentence encoder's tokens. No standard Keras layer splits words into pieces."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from app.datasets.profile import Array

PADDING = -1
"""Every id from 0 is a token."""
MOST = 256


def of(definition: str, columns: Mapping[str, Array]) -> dict[str, Array]:
    """`definition` is the text of a tokenizer.json. Each column is padded to its own longest text."""
    return {
        name: _padded([_compiled(definition).encode(text).ids for text in own])
        for name, own in columns.items()
    }


def _padded(texts: list[list[int]]) -> Array:
    longest = max(map(len, texts))
    return np.array([ids + [PADDING] * (longest - len(ids)) for ids in texts], "int32")


@lru_cache(maxsize=2)
def _compiled(definition: str) -> Any:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_str(definition)
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MOST)
    return tokenizer.compile()
