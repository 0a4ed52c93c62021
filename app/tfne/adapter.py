"""A class written to TFNE's module interface, as a module type."""

import inspect
import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np

from app.evolution.genes import Params
from app.modules.base import Description, ModuleType, Shape
from app.modules.layers import MERGE, Layer, LayerSpec
from app.modules.stacks import RESERVED_GENES
from app.modules.values import as_json, check
from app.tfne.values import plain_layer

# Classes hand their dtype to their layers, where float16 would also apply to the variables.
DTYPE = "float32"
FITTER, OTHER, CHILD = 1, 2, 3
"""Module ids. The real ids and lineage are kept outside the class."""


def adapt(source: Any) -> type[ModuleType]:
    """`source` is a subclass of `CoDeepNEATModuleBase`."""
    from app.tfne import tensorflow_ops

    tensorflow_ops.allow_on_keras_tensors()
    summary = inspect.cleandoc(source.__doc__ or "").partition("\n")[0]
    return type(source.__name__, (Adapted,), {"name": _name(source), "source": source, "__doc__": summary})


def _name(source: type) -> str:
    """Only an instance tells it, and no instance can be initialized without a config."""
    blank: Any = object.__new__(source)
    try:
        return str(blank.get_module_type())
    except AttributeError:
        return source.__name__.removeprefix("CoDeepNEATModule")


class Adapted(ModuleType):
    """It is its own search space, because the class does its own arithmetic."""

    source: ClassVar[Any]
    genes = {}

    def __init__(self, config: Params) -> None:
        super().__init__(config)
        # Distances are taken between all pairs, and would otherwise be mostly construction.
        self._compared = lru_cache(2048)(lambda text: self._instance(json.loads(text)))

    @classmethod
    def describe(cls) -> Description:
        return Description(name=cls.name, description=cls.__doc__ or "", kinds=list(cls.kinds), genes=None)

    def space(self) -> "Adapted":
        return self

    def complete_params(self, given: Params, rng: random.Random, field: str) -> Params:
        """As the class itself gives them back."""
        return _genes(self._instance(super().complete_params(given, rng, field)))

    def sample(self, rng: random.Random, preferred: Params | None = None) -> Params:
        """Such a class has no domains to check against, so an earlier module's values are taken whole."""
        with _seeded(rng):
            return preferred or _genes(self._instance({"self_initialization_flag": True}))

    def mutate(self, params: Params, degree: float, rng: random.Random) -> Params:
        with _seeded(rng):
            return _genes(self._instance(params).create_mutation(CHILD, degree))

    def cross(self, fitter: Params, other: Params, degree: float, rng: random.Random) -> Params:
        with _seeded(rng):
            first, second = self._instance(fitter), self._instance(other, OTHER)
            first.set_fitness(2)
            second.set_fitness(1)
            return _genes(first.create_crossover(CHILD, second, degree))

    def distance(self, a: Params, b: Params) -> float:
        return float(self._compared(json.dumps(a)).get_distance(self._compared(json.dumps(b))))

    def layers(self, params: Params) -> list[Layer]:
        return [_savable(layer) for layer in self._instance(params).create_module_layers()]

    def merge_method(self, params: Params) -> LayerSpec:
        spec: LayerSpec = plain_layer(as_json(self._instance(params).get_merge_method()))
        check(spec, MERGE, "merge_method")
        return spec

    def downsample(self, params: Params, shape: Shape, target: Shape) -> list[Layer]:
        return [_savable(self._instance(params).create_downsampling_layer((None, *shape), (None, *target)))]

    def _instance(self, arguments: Params, module_id: int = FITTER) -> Any:
        """It gets copies, because real classes write into their config and their genes."""
        return self.source(
            config_params=deepcopy(self.config),
            module_id=module_id,
            parent_mutation={"parent_id": None, "mutation": "init"},
            dtype=DTYPE,
            **deepcopy(arguments),
        )


def _genes(module: Any) -> Params:
    genes = {name: value for name, value in as_json(module.serialize()).items() if name not in RESERVED_GENES}
    if "merge_method" in genes:
        genes["merge_method"] = plain_layer(genes["merge_method"])
    return genes


def _savable(layer: Any) -> Layer:
    """A saved Lambda layer holds bytecode, which is never loaded. Its function's operations can be saved."""
    import keras

    return partial(layer.function, **layer.arguments) if isinstance(layer, keras.layers.Lambda) else layer


@contextmanager
def _seeded(rng: random.Random) -> Iterator[None]:
    """The global generators, which these classes draw from, follow `rng` within the block."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(rng.getrandbits(64))
    np.random.seed(rng.getrandbits(32))
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
