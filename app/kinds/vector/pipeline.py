"""Rows of numbers, possibly with gaps."""

from functools import cached_property
from typing import Any

from app.evolution.genes import Params
from app.kinds.pipeline import Pipeline, value_range
from app.kinds.table.network.number_encoding import NumberEncoding, joined
from app.modules.layers import Tensor

MOST_FEATURES_WITH_RANGES = 50


class VectorPipeline(Pipeline):
    feed_genes = ("numeric_bins",)

    @cached_property
    def numbers(self) -> NumberEncoding:
        return NumberEncoding(self.x[self.splits.train])

    def encode(self, stored: Tensor, genes: Params) -> Tensor:
        return joined(self.numbers.encode(stored, genes.get("numeric_bins", 0)))

    def describe_values(self) -> dict[str, Any]:
        if self.x.shape[1] > MOST_FEATURES_WITH_RANGES:
            return super().describe_values()
        return super().describe_values() | {
            "ranges": [value_range(each) for each in self.x[self.input_rows()].T]
        }
