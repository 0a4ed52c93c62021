"""Probes: linear models on frozen features. Each is a whole model."""

from collections.abc import Mapping

from app.errors import Invalid
from app.evolution.genes import Params
from app.modules import published
from app.modules.base import ModuleType
from app.modules.declaration import Gene
from app.modules.layers import Layer
from app.modules.values import number, one_of, positive, whole

WEIGHT = number(0, 100)
"""Of one group of features beside the others. At 0 they are not computed."""
WEIGHTS = [1, 0.5, 2, 0]
TUNABLE_BLOCKS = 3


def _head_genes(least_l2: float, most_l2: float, losses: list[str]) -> dict[str, Gene]:
    l2 = {"min": least_l2, "max": most_l2, "log": True, "stddev": 0.5}
    return {"l2": Gene(positive(1e6), l2), "class_loss": Gene(one_of("log", "hinge", "squares"), losses)}


class Probe(ModuleType):
    whole_model = True
    is_linear = True
    """Then a trial's members are delivered as their mean."""
    costly: tuple[str, ...]
    """The genes whose other values need other features. All the first designs take their first values."""

    def layers(self, params: Params) -> list[Layer]:
        raise Invalid(f"A {self.name} module has no layers until a job has fitted it to data.")


class RandomKernels(Probe):
    """Fixed dilated convolutions with pooled features, under a linear model. It is a whole model."""

    kinds = ("sequence",)
    costly = ("kernels",)
    genes = _head_genes(0.00003, 1, ["squares", "hinge"]) | {
        "kernels": Gene(whole(1, 100_000), 2500),
        "differences": Gene(WEIGHT, WEIGHTS),
        "excess": Gene(WEIGHT, WEIGHTS),
    }


class Backbone(Probe):
    """A pretrained image network, frozen, under a linear model. It is a whole model."""

    kinds = ("image",)
    costly = ("backbone", "side")
    genes = _head_genes(0.001, 10, ["log", "hinge"]) | {
        "backbone": Gene(one_of(*published.named_by("backbone")), published.named_by("backbone")),
        "side": Gene(whole(28, 518), 160),
    }


class TunedBackbone(Probe):
    """A pretrained image network whose last blocks are fine-tuned. It is a whole model."""

    kinds = Backbone.kinds
    costly = Backbone.costly
    is_linear = False
    genes = {
        **{name: gene for name, gene in Backbone.genes.items() if name != "class_loss"},
        "blocks": Gene(whole(1, TUNABLE_BLOCKS), list(range(1, TUNABLE_BLOCKS + 1))),
        "learning_rate": Gene(positive(1), {"min": 1e-5, "max": 1e-3, "log": True, "stddev": 0.3}),
    }


class Text(Probe):
    """A linear model on n-grams, a pretrained sentence encoder and other columns. It is a whole model."""

    kinds = ("table",)
    costly = ("encoder", "tokens")
    genes = _head_genes(0.003, 10, ["log", "hinge"]) | {
        "encoder": Gene(one_of(*published.named_by("encoder"), published.NONE), published.NONE),
        "tokens": Gene(whole(4, 256), 128),
        "inner": Gene(WEIGHT, WEIGHTS),
        "words": Gene(WEIGHT, WEIGHTS),
        "characters": Gene(WEIGHT, WEIGHTS),
        "columns": Gene(WEIGHT, [0.25, 0.5, 1, 0]),
        "emphasis": Gene(number(0, 4), [0, 0.5, 1]),
    }


PROBES: dict[str, type[Probe]] = {each.name: each for each in (RandomKernels, Backbone, TunedBackbone, Text)}


def pretrained_in(modules: Mapping[str, Params]) -> list[str]:
    """The networks that a job's module configs may need."""
    return list(dict.fromkeys(name for probe in PROBES for name in published.among(modules.get(probe, {}))))
