"""Trying a module type the way that a job would, to say what is wrong with it."""

import tempfile
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any, Literal

import numpy as np

from app.errors import Invalid, Problem, quoted
from app.evolution.genes import Params, parse_domain
from app.kind_names import KIND_NAMES
from app.kinds.base import Kind
from app.kinds.registry import all_have_edges, kind_named
from app.modules import standalone
from app.modules.base import ModuleType, Shape
from app.modules.containment import checked_distance
from app.modules.values import as_json

SAMPLES = 30
BUILDS = 10
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Literal["ok", "note", "failed"]
    detail: str


class Unsupported(Exception):
    """Something that the type leaves out on purpose."""


@dataclass
class Inspection:
    """Each check returns what it found to be true, or raises."""

    module_type: ModuleType
    given_shape: Shape | None = None

    def findings(self) -> Iterator[Finding]:
        """Nothing else can be tried without samples."""
        yield (first := _finding("sampling", self.sampling))
        if first.verdict == "ok":
            yield _finding("round trip", self.round_trip)
            yield _finding("breeding", self.breeding)
            yield _finding("domains", self.domains)
            yield _finding("distance", self.distance)
        if first.verdict == "ok" and not self.module_type.whole_model:
            yield _finding("build", self.build)
            yield _finding("downsampling", self.downsampling)
            yield _finding("saving", self.saving)

    @cached_property
    def samples(self) -> list[Params]:
        return self._sampled()

    @cached_property
    def shape(self) -> Shape:
        """The first kind of input that it builds on."""
        shapes = [kind_named(name).sample_shape for name in KIND_NAMES if name in self.module_type.kinds]
        if self.given_shape or len(shapes) < 2:
            return self.given_shape or (shapes or [Kind.sample_shape])[0]
        return next(filter(self._builds_on, shapes), shapes[0])

    def sampling(self) -> str:
        if self.samples != self._sampled():
            raise Invalid("One seed gave two different samples, so jobs would not repeat.")
        return f"{SAMPLES} samples are JSON, and repeat from their seed"

    def round_trip(self) -> str:
        for params in self.samples:
            again = as_json(self.module_type.complete_params(deepcopy(params), Random(0), "params"))
            if changed := [name for name in params | again if params.get(name) != again.get(name)]:
                name = changed[0]
                raise Invalid(
                    f"{name} was stored as {params.get(name)!r} and came back as {again.get(name)!r}."
                )
        return "stored modules come back the same"

    def breeding(self) -> str:
        if self._children() != self._children():
            raise Invalid("One seed gave two different children, so jobs would not repeat.")
        return "mutation and crossover repeat from their seed"

    def domains(self) -> str:
        for origin, modules in ({"Sampling": self.samples} | self._children()).items():
            for params in modules:
                for name, written in self.module_type.config.items():
                    if name in params and not _within(name, params[name], written):
                        raise Invalid(
                            f"{origin} gave {name} {quoted(params[name])}, outside {quoted(written)}."
                        )
        return "samples and children stay within the config"

    def distance(self) -> str:
        space = self.module_type.space()
        for a, b in pairwise(self.samples):
            if (own := checked_distance(space, a, a)) > TOLERANCE:
                raise Invalid(f"A module is {own:.4g} away from itself, not 0.")
            there, back = checked_distance(space, a, b), checked_distance(space, b, a)
            if abs(there - back) > TOLERANCE:
                raise Invalid(f"It is not symmetric: {there:.4g} one way and {back:.4g} the other.")
        return "from 0 to 1, symmetric, and 0 to itself"

    def build(self) -> str:
        import keras

        for params in self.samples[:BUILDS]:
            try:
                self._built(params, self.shape)
                self.module_type.merge([keras.Input(self.shape), keras.Input(self.shape)], params)
            except Exception as error:
                raise Invalid(f"On input {self.shape} with {params}: {_described(error)}") from error
        return f"{BUILDS} samples build and merge on input {self.shape}"

    def downsampling(self) -> str:
        target = (*(max(1, side - 2) for side in self.shape[:-1]), max(1, self.shape[-1] // 2))
        try:
            for params in self.samples[:BUILDS]:
                standalone.downsample(self.module_type, params, self.shape, target)
        except NotImplementedError as error:
            raise Unsupported("Not implemented, so candidates that need it will fail.") from error
        return f"{self.shape} becomes {target}"

    def saving(self) -> str:
        import keras

        for params in self.samples[:3]:
            model = self._built(params, self.shape)
            x = np.random.default_rng(0).normal(size=(2, *self.shape)).astype("float32")
            inputs = x if len(model.inputs) == 1 else [x, np.array([[0, 1], [1, 0]], "int32")]
            with tempfile.TemporaryDirectory() as folder:
                model.save(path := Path(folder, "module.keras"))
                loaded = keras.saving.load_model(path)
            if not np.allclose(model(inputs), loaded(inputs), atol=TOLERANCE, equal_nan=True):
                raise Invalid("A saved model gives other outputs once it is loaded.")
        return "a saved model loads and gives the same outputs"

    def _sampled(self) -> list[Params]:
        space, rng = self.module_type.space(), Random(0)
        return [as_json(space.sample(rng)) for _ in range(SAMPLES)]

    def _children(self) -> dict[str, list[Params]]:
        space, rng, parents = self.module_type.space(), Random(1), self.samples
        return {
            "Mutation": [as_json(space.mutate(deepcopy(params), 1.0, rng)) for params in parents],
            "Crossover": [as_json(space.cross(a, b, 1.0, rng)) for a, b in pairwise(deepcopy(parents))],
        }

    def _built(self, params: Params, shape: Shape) -> Any:
        return standalone.build(
            self.module_type, params, shape, with_edges=all_have_edges(self.module_type.kinds)
        )

    def _builds_on(self, shape: Shape) -> bool:
        try:
            self._built(self.samples[0], shape)
        except Exception:
            return False
        return True


def _within(name: str, value: object, written: object) -> bool:
    """A class that reads its own config may mean anything by a key that is neither a list nor a range.

    It may also draw several values from one domain, such as a kernel's sides, or none for an unused gene.
    """
    if value is None or value == written or (isinstance(written, list) and value in written):
        return True
    if isinstance(value, list):
        return all(_within(name, item, _for_item(written, at)) for at, item in enumerate(value))
    if isinstance(written, dict) and {"min", "max"} <= written.keys():
        return value in parse_domain(name, {key: written[key] for key in ("min", "max")})
    return not isinstance(written, list)


def _for_item(written: object, at: int) -> object:
    """A range's bounds may be pairs too."""
    if not isinstance(written, dict):
        return written
    return {
        key: each[at] if isinstance(each, list) and at < len(each) else each for key, each in written.items()
    }


def _finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", check())
    except Unsupported as gap:
        return Finding(name, "note", str(gap))
    except (Exception, SystemExit) as error:
        return Finding(name, "failed", _described(error))


def _described(error: BaseException) -> str:
    text = str(error) if isinstance(error, Problem) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())[:1000]
