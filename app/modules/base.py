"""What every module type is: genes, and the layers that their values give."""

import inspect
from dataclasses import dataclass
from random import Random
from typing import ClassVar

from pydantic import BaseModel

from app.errors import Invalid, unknown
from app.evolution.genes import Params
from app.evolution.rules import ModuleSpace
from app.kind_names import KIND_NAMES
from app.modules.declaration import Gene, Genes, gene_set, legal_values
from app.modules.layers import ADD, CONCATENATE, MERGE, Layer, LayerSpec, Tensor, make_layer, through
from app.modules.values import FLAG, RATE

Shape = tuple[int, ...]

MERGE_METHOD = Gene(MERGE, [CONCATENATE, ADD])
DROPOUT_GENES = {
    "dropout_flag": Gene(FLAG, 0.5),
    "dropout_rate": Gene(RATE, {"min": 0.1, "max": 0.5, "step": 0.1, "stddev": 0.1}),
}


class Description(BaseModel):
    """What the API knows of a type. A type without `genes` checks its own config, in a worker."""

    name: str
    description: str
    kinds: list[str]
    genes: dict[str, Gene] | None


@dataclass(frozen=True)
class Context:
    """What a module may read besides its input."""

    edges: Tensor = None
    """A graph's edges, one (source, target) row each."""


class ModuleType:
    """Subclasses declare `genes` and return `layers`. An instance is the type with one config."""

    name: ClassVar[str]
    """What requests call it. The default is the class's name."""
    genes: ClassVar[Genes]
    kinds: ClassVar[tuple[str, ...]] = KIND_NAMES
    """The kinds of data that it can be built on."""
    pointwise: ClassVar[bool] = False
    """It sees only the last axis, so a network of such modules alone gets its input flattened."""
    whole_model: ClassVar[bool] = False
    """It is no part of a network, and has a trainer of its own. Only built-in types can be."""

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    def __init__(self, config: Params) -> None:
        self.config = config

    @classmethod
    def describe(cls) -> Description:
        summary = inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]
        return Description(name=cls.name, description=summary, kinds=list(cls.kinds), genes=dict(cls.genes))

    def space(self) -> ModuleSpace:
        return gene_set(self.genes, self.config)

    def complete_params(self, given: Params, rng: Random, field: str) -> Params:
        """Values from outside, checked, with a sample for each that they leave out."""
        given, space = legal_values(self.genes, given, field), self.space()
        sampled = space.sample(rng)
        for name in given:
            if name not in sampled:
                raise unknown("gene", name, sampled, f"{field}.{name}")
        params = sampled | given
        try:
            space.distance(params, sampled)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise Invalid(f"They are not the params of a {self.name}: {error!r:.300}", field) from error
        return params

    def layers(self, params: Params) -> list[Layer]:
        raise NotImplementedError(f"{self.name} defines neither layers() nor apply()")

    def apply(self, x: Tensor, params: Params, context: Context) -> Tensor:
        """Override this where the layers are not a plain stack."""
        return through(x, self.layers(params))

    def merge_method(self, params: Params) -> LayerSpec:
        spec: LayerSpec = params.get("merge_method", CONCATENATE)
        return spec

    def merge(self, inputs: list[Tensor], params: Params) -> Tensor:
        """One tensor from several, each downsampled to the smallest size along every axis not joined."""
        from keras import layers

        if len(inputs) == 1:
            return inputs[0]
        if len({len(x.shape) for x in inputs}) > 1:
            inputs = [layers.Flatten()(x) for x in inputs]
        merger = make_layer(self.merge_method(params))
        smallest = [min(sizes) for sizes in zip(*(x.shape[1:] for x in inputs), strict=True)]
        joined = getattr(merger, "axis", None)
        matched = []
        for x in inputs:
            target = [0, *smallest]
            if joined is not None:
                target[joined] = x.shape[joined]
            shape, goal = tuple(x.shape[1:]), tuple(target[1:])
            matched.append(x if shape == goal else through(x, self.downsample(params, shape, goal)))
        return merger(matched)

    def downsample(self, params: Params, shape: Shape, target: Shape) -> list[Layer]:
        """Linear layers from `shape` to `target`. Neither has a batch axis."""
        from keras import layers

        kernel = [side - goal + 1 for side, goal in zip(shape[:-1], target[:-1], strict=True)]
        if not kernel:
            return [layers.Dense(target[-1])]
        convolution = (layers.Conv1D, layers.Conv2D, layers.Conv3D)[len(kernel) - 1]
        return [convolution(target[-1], kernel)]


def dropout(params: Params) -> list[Layer]:
    """The layers for `DROPOUT_GENES`."""
    from keras import layers

    return [layers.Dropout(params["dropout_rate"])] if params["dropout_flag"] else []
