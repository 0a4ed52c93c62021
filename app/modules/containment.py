"""Keeping an exception in a user's module type from ending a job.

A module whose making raised is still born, with the message among its params. Candidates that use it
fail with that message, and selection removes it like any other unfit module.
"""

from collections.abc import Callable
from functools import cached_property
from random import Random

import structlog

from app.errors import Invalid
from app.evolution.genes import Params
from app.evolution.rules import ModuleSpace
from app.modules.base import Context, ModuleType
from app.modules.layers import Tensor
from app.modules.values import as_json

FAULT = "_fault"
log = structlog.get_logger(__name__)


def contained(module_type: type[ModuleType]) -> type[ModuleType]:
    class Contained(ModuleType):
        name, kinds, pointwise = module_type.name, module_type.kinds, module_type.pointwise

        @cached_property
        def inner(self) -> ModuleType:
            return module_type(self.config)

        def space(self) -> ModuleSpace:
            return ContainedSpace(self.name, lambda: self.inner.space())

        def merge(self, inputs: list[Tensor], params: Params) -> Tensor:
            _raise_fault(params)
            return self.inner.merge(inputs, params)

        def apply(self, x: Tensor, params: Params, context: Context) -> Tensor:
            _raise_fault(params)
            return self.inner.apply(x, params, context)

    return Contained


def without_fault(params: Params) -> Params:
    return {name: value for name, value in params.items() if name != FAULT}


def _raise_fault(params: Params) -> None:
    if FAULT in params:
        raise Invalid(params[FAULT])


class ContainedSpace:
    def __init__(self, name: str, make_space: Callable[[], ModuleSpace]) -> None:
        self.name, self.make_space = name, make_space

    @cached_property
    def space(self) -> ModuleSpace:
        return self.make_space()

    def sample(self, rng: Random, preferred: Params | None = None) -> Params:
        return self._born("sampling", lambda: self.space.sample(rng, preferred), {})

    def mutate(self, params: Params, degree: float, rng: Random) -> Params:
        if not (parent := without_fault(params)):
            return self.sample(rng)
        return self._born("mutation", lambda: self.space.mutate(as_json(parent), degree, rng), parent)

    def cross(self, fitter: Params, other: Params, degree: float, rng: Random) -> Params:
        first, second = without_fault(fitter), without_fault(other)
        if not (first and second):
            return self.mutate(first or second, degree, rng)
        return self._born(
            "crossover", lambda: self.space.cross(as_json(first), as_json(second), degree, rng), first
        )

    def distance(self, a: Params, b: Params) -> float:
        """Speciation cannot fail a candidate, so a pair that raises counts as far apart."""
        try:
            return checked_distance(self.space, without_fault(a), without_fault(b))
        except (Exception, SystemExit) as error:
            if FAULT not in a and FAULT not in b:
                log.warning("module distance failed", type=self.name, error=repr(error))
            return 1.0

    def _born(self, step: str, make: Callable[[], Params], parent: Params) -> Params:
        """The child's distance is tried here, while there still is one module to blame."""
        params = parent
        try:
            params, step = dict(as_json(make())), "distance"
            checked_distance(self.space, params, parent or params)
        except (Exception, SystemExit) as error:
            message = f"{self.name}'s {step} raised {type(error).__name__}: {error}"
            return params | {FAULT: message[:1000].encode(errors="replace").decode()}
        return params


def checked_distance(space: ModuleSpace, a: Params, b: Params) -> float:
    if not 0 <= (distance := float(space.distance(a, b))) <= 1:
        raise ValueError(f"the distance is {distance}, which is not from 0 to 1")
    return distance
