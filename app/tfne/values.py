"""Values as TFNE writes them, and as Neatwork takes them."""

from dataclasses import dataclass, field
from typing import Any

from app.evolution.genes import Params

LARGEST_BETAS = {"beta_1": 0.99, "beta_2": 0.999}
IGNORED_ARGUMENTS = ("dtype", "name")


def plain_layer(spec: Any) -> Any:
    """A layer without the arguments that the job decides. Anything else is left for validation to name."""
    if not isinstance(spec, dict) or not isinstance(config := spec.get("config"), dict):
        return spec
    kept = {name: plain_gene(name, value) for name, value in config.items() if name not in IGNORED_ARGUMENTS}
    return spec | {"config": kept}


def plain_gene(name: str, written: Any) -> Any:
    """A gene's value, or its list of values."""
    if isinstance(written, list):
        return [plain_gene(name, value) for value in written]
    if name == "activation" and written is None:
        return "linear"
    return plain_layer(written)


def without_noise(value: Any) -> Any:
    """TFNE's rounding leaves numbers such as 0.7000000000000001."""
    return float(f"{value:.15g}") if isinstance(value, float) else value


def with_dtype(spec: Params, dtype: str) -> Params:
    return spec | {"config": spec.get("config", {}) | {"dtype": dtype}}


@dataclass
class Clamp:
    """Adam cannot train with a beta of 1 or more. This lowers such values, and remembers which it did."""

    lowered: dict[str, float] = field(default_factory=dict)

    def __call__(self, name: str, written: Any) -> Any:
        if name not in LARGEST_BETAS:
            return written
        if isinstance(written, list):
            return [self(name, value) for value in written]
        if isinstance(written, dict) and _too_large(written.get("max")) and "min" in written:
            low = self(name, written["min"])
            return written | {"min": low, "max": self._lower(name, low if isinstance(low, float) else 0)}
        return self._lower(name, 0) if _too_large(written) else written

    def notes(self, source: str) -> list[str]:
        return [
            f"{source} has {name} of 1 or more, with which Adam cannot train. It was clamped to {value}."
            for name, value in sorted(self.lowered.items())
        ]

    def _lower(self, name: str, at_least: float) -> float:
        self.lowered[name] = max(LARGEST_BETAS[name], at_least)
        return self.lowered[name]


def _too_large(value: Any) -> bool:
    return isinstance(value, int | float) and value >= 1
