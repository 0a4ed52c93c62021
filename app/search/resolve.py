"""Checking a job's settings against its data, and filling in what they leave out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from app.datasets.profile import Profile
from app.errors import Invalid, unknown
from app.evolution.genes import Params
from app.evolution.rules import BlueprintRates, Breeding, ModuleRates, Rules
from app.kinds.preset import Preset
from app.modules import stacks
from app.modules.base import Description, ModuleType
from app.modules.builtin import WHOLE_MODELS
from app.modules.declaration import complete, gene_set
from app.modules.layers import LAYER, LayerSpec
from app.modules.values import check
from app.search import external, memory, probing
from app.search.config import DEFAULT_SECONDS, Budget, JobConfig, Settings, Training
from app.search.optimizers import CLIPPING, OPTIMIZERS
from app.search.schedulers import lengths
from app.targets.base import Traits
from app.targets.registry import BY_TASK, traits_of

Catalog = Mapping[str, Description]
BREEDING = Breeding(
    modules=ModuleRates(max_mutation=0.5),
    blueprints=BlueprintRates(
        add_conn=0.05,
        add_node=0.15,
        rem_conn=0.02,
        rem_node=0.1,
        node_spec=0.08,
        optimizer=0.5,
        crossover=0.1,
    ),
)
FEWEST_ROWS_FOR_FOLDS = 30


def resolve(
    settings: Settings,
    budget: Budget,
    profile: Profile,
    catalog: Catalog,
    slots: int,
    gigaflops: float | None = None,
) -> JobConfig:
    external.check(settings)
    preset, classic = external.preset(settings, profile), settings.strategy == "classic"
    scoring = (
        _by_callers(settings) if settings.is_external else _by_the_service(settings, budget, profile, preset)
    )
    training, inert = scoring["training"], _inert(profile, scoring["training"])
    domains = training.genes if classic else _overridden(preset.training_domains, inert) | training.genes
    if settings.output_layers is not None:
        _check_output_layers(settings.output_layers, *_output_widths(settings, profile))
    probes = {} if settings.is_external else probing.affordable(settings, budget, profile, slots, gigaflops)
    suited = preset.classic_modules if classic else preset.modules | probes
    modules = _modules(
        settings, suited, preset, profile, with_definitions(catalog, settings.module_types), inert
    )
    probing.check(settings, modules)
    sizes = {} if classic else _population(settings, budget, slots, preset)
    resolved = scoring | {
        "population": _defaults(settings.population, sizes),
        "training": training.replace(genes=complete(preset.training_genes, domains, "training.genes")),
        "limits": _defaults(settings.limits, {"seconds": max(settings.limits.seconds, budget.seconds or 0)}),
        "breeding": settings.breeding if classic else _defaults(settings.breeding, dict(BREEDING)),
        "modules": modules,
        "optimizers": _optimizers(settings.optimizers or ({"Adam": {}} if classic else preset.optimizers)),
    }
    return JobConfig(**{name: getattr(settings, name) for name in Settings.model_fields} | resolved)


def _by_the_service(settings: Settings, budget: Budget, profile: Profile, preset: Preset) -> Params:
    """The settings that say how a candidate is scored."""
    traits = traits_of(profile)
    BY_TASK[profile.task].check_metric(profile, metric := settings.metric or traits.default_metric)
    folds = _cross_validates(settings, budget, profile, preset)
    sample = memory.sample_rows(settings.training.sample_rows, folds, profile, preset)
    epochs = external.preset(settings, memory.as_sampled(profile, sample)).epochs
    training = _training(settings, budget, replace(preset, epochs=epochs), traits)
    return {"metric": metric, "training": training.replace(cross_validation=folds, sample_rows=sample)}


def _by_callers(settings: Settings) -> Params:
    lease = settings.lease_seconds or external.LEASE_SECONDS
    return {"metric": "fitness", "training": settings.training, "lease_seconds": lease}


def _inert(profile: Profile, training: Training) -> Params:
    """Genes that would change nothing, with the values that they keep."""
    inert: Params = {} if traits_of(profile).has_classes else {"label_smoothing": 0}
    return inert | ({} if training.loss == "auto" else {"loss": "auto"})


def with_definitions(catalog: Catalog, definitions: Mapping[str, Params]) -> Catalog:
    """The installed module types, and those that a job defines in JSON."""
    defined = stacks.define_all(definitions, catalog, "module_types")
    return {**catalog, **{name: module_type.describe() for name, module_type in defined.items()}}


def rules_for(config: JobConfig, profile: Profile, types: Mapping[str, ModuleType]) -> Rules:
    return Rules(
        seed=config.seed,
        modules={name: module_type.space() for name, module_type in types.items()},
        optimizers={name: gene_set(OPTIMIZERS[name], genes) for name, genes in config.optimizers.items()},
        hyperparameters=gene_set(external.preset(config, profile).training_genes, config.training.genes),
        sizes=config.population,
        speciation=config.speciation,
        breeding=config.breeding,
        whole_models=WHOLE_MODELS,
    )


def _defaults(given: BaseModel, defaults: Params) -> Any:
    return given.model_copy(update={k: v for k, v in defaults.items() if k not in given.model_fields_set})


def _training(settings: Settings, budget: Budget, preset: Preset, traits: Traits) -> Training:
    """`loss` and `category_effects` are None only in jobs from schema 0001, which train as they did then."""
    given = settings.training
    if given.loss and not traits.has_quantities:
        raise Invalid("It is for regression.", "training.loss")
    if given.class_weights and not traits.output_widths:
        raise Invalid("It is for one target. Upload a column as `weight` instead.", "training.class_weights")
    defaults: Params = {"batch_size": preset.batch_size}
    if settings.strategy != "classic":
        defaults["epochs"] = lengths.screening_epochs(preset.epochs, budget)
    # A user's own output layers expect the standard score.
    loss = given.loss or ("squared_error" if settings.output_layers else "auto")
    training: Training = _defaults(given, defaults)
    return training.replace(
        loss=loss if traits.has_quantities else None, category_effects=given.category_effects is not False
    )


def _population(settings: Settings, budget: Budget, slots: int, preset: Preset) -> Params:
    for_the_slots = max(len(preset.designs), min(max(6, 3 * slots), 200) if budget.seconds else 10)
    blueprints = external.BLUEPRINTS if settings.is_external else for_the_slots
    return {"blueprints": blueprints, "modules": 2 * blueprints, "genomes_per_blueprint": 1}


def _cross_validates(settings: Settings, budget: Budget, profile: Profile, preset: Preset) -> bool:
    wanted, split, rows = settings.training.cross_validation, profile.split, profile.rows - profile.test_rows
    obstacles = {
        "the classic strategy trains each candidate once": settings.strategy == "classic",
        "a job that minimizes size delivers one model": settings.minimize,
        "`training.sample_rows` leaves rows on disk": (settings.training.sample_rows or math.inf)
        < profile.rows,
        "the rows are split by time": split and split.time,
        "the upload has validation rows of its own, or is from release 0.1": profile.validation_rows != 0,
        f"it needs {FEWEST_ROWS_FOR_FOLDS} rows": rows < FEWEST_ROWS_FOR_FOLDS,
        "it is not for the nodes of one graph": profile.graphs and profile.graphs.level == "node",
    }
    obstacle = next((reason for reason, holds in obstacles.items() if holds), None)
    if wanted and obstacle:
        raise Invalid(f"It cannot be on: {obstacle}.", "training.cross_validation")
    if wanted is not None or obstacle:
        return bool(wanted)
    scale = max(1, (budget.seconds or 0) / DEFAULT_SECONDS)
    return rows <= preset.few_rows * scale and not settings.size_counts


def _overridden(domains: Params, fixed: Params) -> Params:
    return {name: fixed.get(name, domain) for name, domain in domains.items()}


def _modules(
    settings: Settings,
    suited: dict[str, Params],
    preset: Preset,
    profile: Profile,
    catalog: Catalog,
    inert: Params,
) -> dict[str, Params]:
    if settings.output_layers:
        suited = {name: config for name, config in suited.items() if name not in WHOLE_MODELS}
    suited = suited or preset.classic_modules
    configs = {}
    for name, config in (settings.modules or {name: {} for name in settings.module_types or suited}).items():
        field = f"modules.{name}"
        if name not in catalog:
            raise unknown("module type", name, catalog, field)
        if profile.kind not in (kinds := catalog[name].kinds):
            raise Invalid(f"{name} needs {' or '.join(kinds)} data, and this is {profile.kind} data.", field)
        if name in WHOLE_MODELS and settings.output_layers:
            raise Invalid(f"A {name} is a whole model, so it cannot end in `output_layers`.", field)
        genes, domains = catalog[name].genes, _overridden(suited.get(name, {}), inert) | config
        configs[name] = config if genes is None else complete(genes, domains, field)
    return configs


def _optimizers(given: dict[str, Params]) -> dict[str, Params]:
    for name, config in given.items():
        if name not in OPTIMIZERS:
            raise unknown("optimizer", name, OPTIMIZERS, f"optimizers.{name}")
        if len(clipping := [option for option in CLIPPING if config.get(option)]) > 1:
            raise Invalid(f"Set only one of {' and '.join(clipping)}.", f"optimizers.{name}")
    return {name: complete(OPTIMIZERS[name], config, f"optimizers.{name}") for name, config in given.items()}


def _output_widths(settings: Settings, profile: Profile) -> tuple[Sequence[int], str]:
    """Those that the last dense layer may have, and what asks for them."""
    if shape := settings.output_shape:
        return sorted({shape[-1], math.prod(shape)}), f"the output_shape {shape}"
    traits = traits_of(profile)
    need = f"{len(profile.labels)} classes" if traits.has_classes else "one number to predict"
    return traits.output_widths, f"data with {need}"


def _check_output_layers(layers: list[LayerSpec], allowed: Sequence[int], need: str) -> None:
    if not allowed:
        raise Invalid("They are for one target, and this data has several.", "output_layers")
    for position, layer in enumerate(layers):
        check(layer, LAYER, f"output_layers.{position}")
    sized = [(position, layer) for position, layer in enumerate(layers) if layer["class_name"] == "Dense"]
    if sized and (units := sized[-1][1]["config"]["units"]) not in allowed:
        raise Invalid(
            f"{units} units do not fit {need}. Allowed: {' or '.join(map(str, allowed))}.",
            f"output_layers.{sized[-1][0]}.config.units",
        )
