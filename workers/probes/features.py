"""A probe's groups of features."""

from collections.abc import Callable

from app.evolution.state import Genome
from app.kinds.pipeline import Pipeline
from app.search.probing import ORDINARY_GIGAFLOPS
from app.search.trial import probe
from workers.networks import runtime
from workers.probes import backbones, random_kernels, texts, tuning
from workers.probes.extractor import Costly, Extractor

EXTRACTORS = {
    "RandomKernels": random_kernels.extractors,
    "Backbone": backbones.extractors,
    "TunedBackbone": tuning.extractors,
    "Text": texts.extractors,
}


def of(pipeline: Pipeline, genome: Genome) -> list[tuple[Extractor, float]]:
    """Each with its weight. The pipeline keeps them, and what they have computed, for later trials."""
    found = EXTRACTORS[module.type](pipeline, module.params) if (module := probe(genome)) else []
    return [(pipeline.extractors.setdefault(each.name, each), weight) for each, weight in found if weight]


def compute(
    pipeline: Pipeline, genome: Genome, check: Callable[[], None], seconds: float, alone: bool
) -> None:
    """Later trials find them ready, so this is not counted as part of any."""
    extractors = [each for each, _ in of(pipeline, genome)]
    costly = [each for each in extractors if isinstance(each, Costly)]
    for each in costly:
        each.chunks.complete(
            check, seconds / len(costly), alone=alone, speed=runtime.gigaflops() / ORDINARY_GIGAFLOPS
        )
    for extractor in extractors:
        extractor.matrix(0)
