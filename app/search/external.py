"""Jobs whose callers score the networks. They have two shapes in place of a data set."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from app.datasets.profile import Profile
from app.errors import Invalid
from app.evolution.genes import Params
from app.kind_names import KindName
from app.kinds.preset import Preset
from app.kinds.registry import kind_named
from app.modules.builtin import WHOLE_MODELS
from app.search.config import Settings

KINDS: dict[int, KindName] = {1: "vector", 2: "sequence", 3: "image"}
"""By the number of the input's axes."""
NETWORK_GENES = ("pooling", "head_dropout")
"""The other training genes are of a training that the service would run."""
USUAL_ROWS = 10_000
BLUEPRINTS = 16
"""Also the most callers that have work at once."""
LEASE_SECONDS = 60
OWN_SETTINGS = ("input_shape", "output_shape", "lease_seconds")
TRAINING_SETTINGS = ("class_weights", "loss", "category_effects", "cross_validation", "sample_rows")


def check(settings: Settings) -> None:
    """A setting that the job's evaluator cannot follow is never ignored."""
    if not settings.is_external:
        for name in (name for name in OWN_SETTINGS if getattr(settings, name)):
            raise Invalid('It is for `"evaluator": "external"`.', name)
        return
    for name in (name for name in TRAINING_SETTINGS if getattr(settings.training, name)):
        raise Invalid("The caller trains the networks, so it has no effect.", f"training.{name}")
    if settings.metric not in (None, "fitness"):
        raise Invalid("The caller tells a fitness, where higher is better.", "metric")
    if isinstance(settings.pretrained, str):
        raise Invalid("Callers get untrained networks.", "pretrained")
    for name in settings.modules.keys() & WHOLE_MODELS:
        raise Invalid(f"A {name} is fitted to data, and this job has none.", f"modules.{name}")


def profile(settings: Settings) -> Profile:
    for name in ("input_shape", "output_shape"):
        if getattr(settings, name) is None:
            raise Invalid("An external evaluator needs it, without the batch axis.", name)
    assert settings.input_shape
    return Profile(
        kind=KINDS[len(settings.input_shape)], task="regression", rows=0, shape=settings.input_shape
    )


def preset(settings: Settings, profile: Profile) -> Preset:
    """The kind's own, or for an external evaluator the part of it that says what a network is."""
    kind = kind_named(profile.kind)
    if not settings.is_external:
        return kind.preset(profile)

    def of_the_network(genes: Mapping[str, Any]) -> Params:
        return {name: gene for name, gene in genes.items() if name in NETWORK_GENES}

    usual = kind.preset(profile.model_copy(update={"rows": USUAL_ROWS}))
    return replace(
        usual,
        training_genes=of_the_network(usual.training_genes),
        training_domains=of_the_network(usual.training_domains),
        modules={name: domains for name, domains in usual.modules.items() if name not in WHOLE_MODELS},
    )
