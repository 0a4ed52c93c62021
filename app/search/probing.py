"""Which probes and pretrained networks a job uses, and their first designs."""

from collections.abc import Mapping
from dataclasses import replace

from app.datasets.profile import Profile
from app.errors import Invalid, unknown
from app.evolution.founders import Design
from app.evolution.genes import Params
from app.kinds.preset import Means
from app.kinds.registry import kind_named
from app.modules.probes import PROBES, pretrained_in
from app.modules.published import CATALOG
from app.search.config import DEFAULT_SECONDS, Budget, JobConfig, Limits, Settings
from app.settings import settings as operator

SHARE_FOR_FEATURES = 0.55
ORDINARY_GIGAFLOPS = 50
"""Estimates of seconds are for a core of this speed."""


def offered() -> list[str]:
    """By the operator."""
    listed = [name.strip() for name in operator().pretrained.split(",")]
    return [name for name in CATALOG if name in listed or listed == ["all"]]


def affordable(
    settings: Settings, budget: Budget, profile: Profile, slots: int, gigaflops: float | None
) -> dict[str, Params]:
    """The probes that suit the data, with domains in which the budget affords the features of any choice."""
    named = [settings.pretrained] if isinstance(settings.pretrained, str) else []
    if named and named[0] not in offered():
        raise unknown("pretrained network", named[0], offered(), "pretrained")
    insisted = bool(named or settings.modules.keys() & PROBES.keys())
    small = settings.size_counts or settings.limits.flops < Limits().flops
    networks = named or (offered() if settings.pretrained and (insisted or not small) else [])
    # An untimed job's result must not depend on its workers.
    slots, speed = (
        (max(slots, 1), (gigaflops or ORDINARY_GIGAFLOPS) / ORDINARY_GIGAFLOPS) if budget.seconds else (2, 1)
    )
    seconds = SHARE_FOR_FEATURES * (budget.seconds or DEFAULT_SECONDS) * slots * speed
    means = Means(seconds, slots, networks, insisted, small)
    return kind_named(profile.kind).probes(profile, means)


def check(settings: Settings, modules: Mapping[str, Params]) -> None:
    """`modules` are the job's complete configs."""
    used, wish = pretrained_in(modules), settings.pretrained
    if isinstance(wish, str) and wish not in used:
        raise Invalid(f"None of the job's module types uses {wish}: {', '.join(modules)}.", "pretrained")
    for name in used:
        if wish is False:
            raise Invalid(f"They use {name}, and `pretrained` is false.", "modules")
        if name not in offered():
            raise Invalid(
                f"They use {name}, which the operator does not offer (NEATWORK_PRETRAINED).", "modules"
            )


def with_shared_features(designs: list[Design], config: JobConfig) -> list[Design]:
    """The first design is repeated with random heads, so that every slot helps to compute its features."""
    designs = [_with_first_features(each, config) for each in designs if _is_allowed(each, config)]
    if not designs or (part := designs[0].parts[0]).type not in PROBES:
        return designs
    costly = {gene: value for gene, value in part.params.items() if gene in PROBES[part.type].costly}
    helper = replace(designs[0], parts=[replace(part, params=costly)])
    return [designs[0], *[helper] * (config.population.blueprints // 3 - 1), *designs[1:]]


def _is_allowed(design: Design, config: JobConfig) -> bool:
    return all(part.type in config.modules for part in design.parts)


def _with_first_features(design: Design, config: JobConfig) -> Design:
    if (part := design.parts[0]).type not in PROBES:
        return design
    domains = config.modules[part.type]
    first = {gene: domains[gene][0] for gene in PROBES[part.type].costly if isinstance(domains[gene], list)}
    return replace(design, parts=[replace(part, params=first | part.params)])
