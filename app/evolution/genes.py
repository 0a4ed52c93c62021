"""Gene domains, and the arithmetic on a set of genes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

Params = dict[str, Any]


@dataclass(frozen=True)
class Choice:
    """One of a list. A fixed value is a choice of one."""

    values: tuple[Any, ...]

    def __post_init__(self) -> None:
        if not self.values:
            raise ValueError("[] has nothing to choose from; list at least one value")

    @property
    def varies(self) -> bool:
        return len(self.values) > 1

    def __contains__(self, value: Any) -> bool:
        return value in self.values

    def sample(self, rng: Random) -> Any:
        return rng.choice(self.values)

    def mutate(self, value: Any, rng: Random) -> Any:
        return self.sample(rng)

    def cross(self, fitter: Any, other: Any) -> Any:
        return fitter

    def congruence(self, a: Any, b: Any) -> float:
        return 1.0 if a == b else 1 / len(self.values)


@dataclass(frozen=True)
class Flag:
    probability: float

    def __post_init__(self) -> None:
        if not 0 <= self.probability <= 1:
            raise ValueError(f"{self.probability!r} is not a probability from 0 to 1")

    @property
    def varies(self) -> bool:
        return 0 < self.probability < 1

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, bool) and (self.varies or value == self.probability)

    def sample(self, rng: Random) -> bool:
        return rng.random() < self.probability

    def mutate(self, value: bool, rng: Random) -> bool:
        return not value if self.varies else value

    def cross(self, fitter: bool, other: bool) -> bool:
        return fitter

    def congruence(self, a: bool, b: bool) -> float:
        return 1.0 if a == b else 0.5


@dataclass(frozen=True)
class Range:
    """A number between two bounds. On a log scale, `stddev` counts powers of ten."""

    min: float
    max: float
    step: float | None = None
    stddev: float | None = None
    log: bool = False
    integer: bool = False

    def __post_init__(self) -> None:
        if self.min > self.max:
            raise ValueError(f"min {self.min!r} is above max {self.max!r}")
        if self.step is not None and self.step <= 0:
            raise ValueError(f"step {self.step!r} must be above 0")
        if self.integer and self.step is not None and self.step != int(self.step):
            raise ValueError(f"step {self.step!r} must be a whole number")
        if self.stddev is not None and self.stddev < 0:
            raise ValueError(f"stddev {self.stddev!r} must be 0 or more")
        if self.log and self.min <= 0:
            raise ValueError(f"min {self.min!r} must be above 0 on a log scale")

    @property
    def varies(self) -> bool:
        return self.min < self.max

    def __contains__(self, value: Any) -> bool:
        return _is_number(value) and self.min <= value <= self.max

    def snap(self, value: float | Decimal) -> float:
        """The nearest multiple of `step`, halves up, then clamped. Exact in decimal."""
        if step := self.step or int(self.integer):
            grid = Decimal(str(step))
            snapped = float(math.floor(Decimal(str(value)) / grid + Decimal("0.5")) * grid)
        else:
            snapped = float(f"{value:.6g}")
        clamped = min(max(snapped, self.min), self.max)
        return int(clamped) if self.integer else float(clamped)

    def sample(self, rng: Random) -> float:
        return self._from_scale(rng.uniform(self._to_scale(self.min), self._to_scale(self.max)))

    def mutate(self, value: float, rng: Random) -> float:
        width = self._to_scale(self.max) - self._to_scale(self.min)
        stddev = width / 5 if self.stddev is None else self.stddev
        return self._from_scale(rng.gauss(self._to_scale(value), stddev))

    def cross(self, fitter: float, other: float) -> float:
        if self.log:
            return self._from_scale((self._to_scale(fitter) + self._to_scale(other)) / 2)
        return self.snap((Decimal(str(fitter)) + Decimal(str(other))) / 2)

    def congruence(self, a: float, b: float) -> float:
        return 1.0 if a == b else max(0.0, 1 - abs(a - b) / max(abs(a), abs(b)))

    def _to_scale(self, value: float) -> float:
        return math.log10(max(value, self.min)) if self.log else value

    def _from_scale(self, position: float) -> float:
        return self.snap(10 ** min(position, 300) if self.log else position)


Domain = Choice | Flag | Range


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= 1e15


def parse_domain(name: str, written: Any, *, integer: bool = False) -> Domain:
    """Read a domain as users write it. `integer` says that the gene takes whole numbers."""
    if isinstance(written, list):
        values = [int(v) if integer and _is_number(v) and v == int(v) else v for v in written]
        return Choice(tuple(values))
    if isinstance(written, dict) and written.keys() & {"min", "max", "step", "stddev"}:
        return _parse_range(written, integer)
    if name.endswith("_flag") and isinstance(written, int | float):
        return Flag(written)
    return parse_domain(name, [written], integer=integer)


def _parse_range(written: Params, integer: bool) -> Range:
    for key, value in written.items():
        if key not in ("min", "max", "step", "stddev", "log"):
            raise ValueError(f"{key!r} is unknown; a range has min, max, step, stddev and log")
        if not (isinstance(value, bool) if key == "log" else _is_number(value)):
            expected = "true or false" if key == "log" else "a number within ±1e15"
            raise ValueError(f"{key} {value!r} must be {expected}")
    if not {"min", "max"} <= written.keys():
        raise ValueError(f"{written!r} needs both min and max")
    return Range(**written, integer=integer)


@dataclass(frozen=True)
class GeneSet:
    """Named domains. This is the search space of an optimizer and of most module types."""

    domains: Mapping[str, Domain]

    def sample(self, rng: Random, preferred: Params | None = None) -> Params:
        """Random values, except where a `preferred` one fits, or can be snapped into, its domain."""
        params = {name: domain.sample(rng) for name, domain in self.domains.items()}
        for name, value in (preferred or {}).items():
            domain = self.domains.get(name)
            if isinstance(domain, Range):
                params[name] = domain.snap(value)
            elif domain is not None and value in domain:
                params[name] = value
        return params

    def mutate(self, params: Params, degree: float, rng: Random) -> Params:
        variable = [name for name, domain in self.domains.items() if domain.varies]
        count = min(len(variable), math.ceil(degree * len(self.domains)))
        chosen = rng.sample(variable, count)
        return params | {name: self.domains[name].mutate(params[name], rng) for name in chosen}

    def cross(self, fitter: Params, other: Params, degree: float, rng: Random) -> Params:
        return {name: domain.cross(fitter[name], other[name]) for name, domain in self.domains.items()}

    def distance(self, a: Params, b: Params) -> float:
        total = sum(domain.congruence(a[name], b[name]) for name, domain in self.domains.items())
        return 1 - total / len(self.domains) if self.domains else 0.0
