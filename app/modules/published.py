"""The pretrained networks that Neatwork can rebuild, the best first. Each is under the Apache 2.0 licence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from app.evolution.genes import Params


@dataclass(frozen=True)
class Published:
    repository: str
    """On Hugging Face, and below the operator's folder."""
    revision: str
    gene: Literal["backbone", "encoder"]
    """That names it."""
    flops: int
    """For a pixel, or for a token."""
    seconds: float
    """The same, on a core of 50 GFLOP/s."""
    least_side: int = 0
    """On smaller images, the next backbone does better in the same time."""
    trunk_bytes: float = 0
    """For a pixel: the size of what its last blocks read."""

    @property
    def files(self) -> list[str]:
        return ["config.json", *["tokenizer.json"] * (self.gene == "encoder"), "model.safetensors"]


CATALOG = {
    "dinov2_small": Published(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "backbone",
        flops=230_000,
        seconds=3.3e-6,
        least_side=140,
        trunk_bytes=4,
    ),
    "efficientnet_b0": Published(
        "timm/efficientnet_b0.ra_in1k",
        "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
        "backbone",
        flops=15_500,
        seconds=8e-7,
        least_side=112,
        trunk_bytes=0.5,
    ),
    "mobilenetv3_small": Published(
        "timm/mobilenetv3_small_100.lamb_in1k",
        "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
        "backbone",
        flops=2_300,
        seconds=2e-7,
        least_side=84,
        trunk_bytes=0.3,
    ),
    "minilm": Published(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "encoder",
        flops=21_300_000,
        seconds=5e-4,
    ),
}
GENES = ("backbone", "encoder")
NONE = "none"


def named_by(gene: str) -> list[str]:
    return [name for name, each in CATALOG.items() if each.gene == gene]


def choices(domain: object) -> list[object]:
    """Of a gene that takes one value or a list of them."""
    return domain if isinstance(domain, list) else [domain]


def among(params: Params) -> list[str]:
    """Those that a probe's genes, or their domains, name."""
    return [name for name, each in CATALOG.items() if name in choices(params.get(each.gene))]


def without(domains: Mapping[str, object], names: list[str]) -> Params | None:
    """None if that leaves a gene with no value."""
    left = {gene: [v for v in choices(domains[gene]) if v not in names] for gene in GENES if gene in domains}
    return {**domains, **left} if all(left.values()) else None
