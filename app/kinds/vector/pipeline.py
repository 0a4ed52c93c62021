"""Rows of numbers, possibly with gaps."""

from functools import cached_property
from typing import Any

from app.evolution.genes import Params
from app.kinds.pipeline import Pipeline, value_range
from app.kinds.table.network.number_encoding import NumberEncoding, joined, with_learnt_scales
from app.modules.base import Context
from app.modules.layers import Tensor

MOST_FEATURES_WITH_RANGES = 50


class VectorPipeline(Pipeline):
    feed_genes = ("numeric_bins", "scaling")

    @cached_property
    def numbers(self) -> NumberEncoding:
        return NumberEncoding(self.x[self.encoding_rows()])

    def encode(self, stored: Tensor, genes: Params) -> Tensor:
        return joined(self.numbers.encode(stored, genes))

    def network_inputs(self, genes: Params) -> tuple[Any, Tensor, Context]:
        inputs, x, context = super().network_inputs(genes)
        return inputs, with_learnt_scales(x) if genes.get("feature_scales_flag") else x, context

    def describe_values(self) -> dict[str, Any]:
        if self.x.shape[1] > MOST_FEATURES_WITH_RANGES:
            return super().describe_values()
        return super().describe_values() | {
            "ranges": [value_range(each) for each in self.x[self.input_rows()].T]
        }
