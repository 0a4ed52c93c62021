"""Features of a table with free text: n-grams, a sentence encoder's vectors, and the other columns."""

from functools import cached_property
from typing import Any

import keras
import numpy as np
from keras import ops

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.kinds.pipeline import Pipeline
from app.kinds.table import tokens
from app.kinds.table.designs import expected_tokens
from app.kinds.table.network.input_names import unused
from app.kinds.table.network.ngrams import Unit
from app.kinds.table.network.pipeline import WITHOUT_TEXT, TablePipeline
from app.modules.layers import Tensor
from app.modules.published import CATALOG, NONE
from app.targets.linear import Matrix
from workers.probes.extractor import Costly, Extractor
from workers.published import transformers, weights

ROWS_OF_DOUBT = 5
LEAST_SPREAD = 0.01


def extractors(pipeline: Pipeline, genes: Params) -> list[tuple[Extractor, float]]:
    assert isinstance(pipeline, TablePipeline)
    if not pipeline.free_texts:
        raise ValueError("The table has no text column. `column_types` can declare one.")
    found: list[tuple[Extractor, float]] = []
    if genes["encoder"] != NONE:
        found.append((Sentences(pipeline, genes["encoder"], genes["tokens"]), 1))
    words = genes["words"] or float(not (found or genes["characters"]))
    for at in pipeline.free_texts:
        found += [
            (Terms(pipeline, at, "words"), words),
            (Terms(pipeline, at, "characters"), genes["characters"]),
        ]
    return found + [(Columns(pipeline), genes["columns"])] * (
        len(pipeline.free_texts) < len(pipeline.columns)
    )


class Terms(Extractor):
    pipeline: TablePipeline

    def __init__(self, pipeline: TablePipeline, at: int, unit: Unit) -> None:
        self.pipeline, self.at, self.unit = pipeline, at, unit
        self.name = f"n-grams of {unit} in {pipeline.names[at]}"

    def matrix(self, fold: int) -> Matrix:
        return self.pipeline.ngrams(self.at, self.unit).matrix

    def layers(self, inputs: Any, stored: Tensor) -> Tensor:
        return self.pipeline.ngrams(self.at, self.unit).layers(inputs[self.pipeline.names[self.at]])

    def scaling(self, learnt: Matrix, rows: Array, genes: Params) -> tuple[None, Array]:
        """Rare terms count for more; and with `emphasis`, so do those that go with the target.

        That is Wang and Manning's naive Bayes weighting (2012), for any kind of target.
        """
        counts = np.bincount(learnt.indices, minlength=learnt.shape[1])
        factors = 1 + np.log((1 + len(rows)) / (1 + counts))
        if genes["emphasis"]:
            outcomes = self.pipeline.target.outcomes(self.pipeline.y)[rows]
            sums = learnt.sign().T @ ((outcomes - outcomes.mean(0)) / np.maximum(outcomes.std(0), 1e-9))
            effects = np.linalg.norm(sums, axis=1) / (counts + ROWS_OF_DOUBT)
            factors *= (effects + 0.1 * effects.mean()) ** genes["emphasis"]
        squares = (learnt.power(2) @ factors**2).mean()
        return None, factors / np.sqrt(squares or 1)


class Columns(Extractor):
    name = "other columns"

    def __init__(self, pipeline: TablePipeline) -> None:
        self.pipeline = pipeline

    def matrix(self, fold: int) -> Array:
        return np.asarray(self.layers(None, self.pipeline.stored(fold)))

    def layers(self, inputs: Any, stored: Tensor) -> Tensor:
        return self.pipeline.encode(stored, WITHOUT_TEXT)


class Sentences(Costly):
    """Each text column's vectors, side by side."""

    pipeline: TablePipeline
    pretrained = True

    def __init__(self, pipeline: TablePipeline, network: str, most: int) -> None:
        self.pipeline, self.network, self.most, self.published = pipeline, network, most, CATALOG[network]
        self.name, count = f"{network} on {most} tokens", expected_tokens(pipeline.profile, most)
        self.flops, self.row_seconds = round(count * self.published.flops), count * self.published.seconds
        taken = {name.replace(".", "_").replace("-", "_") for name in pipeline.names}
        self.inputs = {at: unused(f"tokens_{at}", taken) for at in pipeline.free_texts}

    @property
    def key(self) -> object:
        return self.published.revision, self.most

    @property
    def order(self) -> Array:
        """By length, so that a call's texts need little padding."""
        lengths = [np.fromiter(map(len, texts), int) for texts in self.pipeline.free_texts.values()]
        return np.lexsort([np.minimum(each // 8, self.most) for each in sorted(lengths, key=np.sum)])

    @cached_property
    def _definition(self) -> str:
        return weights.path(self.network, "tokenizer.json").read_text("utf-8")

    def model(self) -> keras.Model:
        ids = keras.Input((None,), dtype="int32")
        encoder = keras.Model(ids, transformers.bert(*weights.load(self.network), ids))
        columns = {name: keras.Input((None,), dtype="int32", name=name) for name in self.inputs.values()}
        vectors = [encoder(each[:, : self.most]) for each in columns.values()]
        return keras.Model(columns, ops.concatenate(vectors, axis=1))

    def scaling(self, learnt: Array, rows: Array, genes: Params) -> tuple[Array, Array]:
        inner = [genes["inner"] / np.sqrt(transformers.INNER_VECTORS)] * transformers.INNER_VECTORS
        shares = np.tile([1, *inner], len(self.inputs))
        spreads = np.sqrt(learnt.var(0).reshape(len(shares), -1).sum(1)).clip(LEAST_SPREAD)
        return learnt.mean(0), np.repeat(
            shares / np.linalg.norm(shares) / spreads, learnt.shape[1] // len(shares)
        )

    def values(self, rows: Array) -> dict[str, Array]:
        return tokens.of(
            self._definition, {name: self.pipeline.free_texts[at][rows] for at, name in self.inputs.items()}
        )

    def further_inputs(self, rows: Array) -> dict[str, Tensor]:
        return {name: ops.convert_to_tensor(ids) for name, ids in self.values(rows).items()}

    def sources(self, inputs: Any) -> Any:
        return {
            name: inputs.setdefault(name, keras.Input((None,), dtype="int32", name=name))
            for name in self.inputs.values()
        }

    def described(self) -> dict[str, Any]:
        inputs = {name: self.pipeline.names[at] for at, name in self.inputs.items()}
        return {"tokens": {"inputs": inputs, "most": tokens.MOST, "tokenizer": self._definition}}
