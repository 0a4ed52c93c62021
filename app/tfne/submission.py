"""A job that comes with TFNE's files. JSON settings win over the .cfg, and that over a backup or genotype."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from app.datasets.profile import Profile
from app.errors import Invalid, quoted
from app.evolution.genes import Params
from app.evolution.records import Record
from app.evolution.state import Blueprint, Module
from app.modules.declaration import widened_defaults
from app.search import external
from app.search.config import (
    MERGED_LEVELS,
    MOST_GENOMES,
    Budget,
    JobConfig,
    Settings,
    Start,
    merged,
    unless_listed,
)
from app.search.optimizers import OPTIMIZERS
from app.search.resolve import Catalog, with_definitions
from app.tfne import importing
from app.tfne.config import Translation, refusal, translate
from app.tfne.formats import GenotypeFile, OwnSettings, StateFile
from app.tfne.values import plain_layer

Parsed = TypeVar("Parsed", bound=BaseModel)


class Files(Record):
    tfne_config: str | None = Field(
        None, max_length=100_000, description="The text of a TFNE .cfg file. Other settings override it."
    )
    tfne_state: Params | None = Field(None, description="A TFNE state backup, to continue its evolution.")
    tfne_genotype: Params | None = Field(None, description="A TFNE genotype, to train that one network.")

    def has_tfne_files(self) -> bool:
        return any(getattr(self, name) is not None for name in Files.model_fields)

    def budget_for(self, budget: Budget) -> Budget:
        return budget if self.tfne_genotype is None else budget.replace(generations=1, candidates=1)


@dataclass
class Saved:
    """What a backup or a genotype gives."""

    source: str = ""
    start: Start = field(default_factory=Start)
    settings: Params = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def members(self) -> tuple[Iterable[Module], Iterable[Blueprint]]:
        if state := self.start.state:
            return state.modules.members.values(), state.blueprints.members.values()
        genome = self.start.genome
        return (genome.modules.values(), [genome.blueprint]) if genome else ([], [])


def prepare(
    files: Files,
    given: Settings,
    profile: Profile,
    catalog: Catalog,
    resolve: Callable[[Settings], JobConfig],
) -> tuple[JobConfig, Start, list[str]]:
    """The job's complete settings, where it starts, and what to tell the user."""
    written = given.written()
    saved = _read_saved(files, given, catalog)
    catalog = with_definitions(catalog, saved.settings.get("module_types", {}) | given.module_types)
    cfg = Translation() if files.tfne_config is None else translate(files.tfne_config, catalog)
    chosen = merged(cfg.settings, written, MERGED_LEVELS)
    implied = unless_listed(saved.settings, chosen)
    try:
        config = resolve(parsed(Settings, merged({"strategy": "classic"} | implied, chosen, 2), ""))
    except Invalid as error:
        raise _blamed(error, cfg, saved, written) from error
    _check_members(saved, config)
    return config, _fitted(saved.start, config, profile), cfg.notes + saved.notes


def parsed(model: type[Parsed], data: Params, place: str) -> Parsed:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        found = "" if isinstance(first["input"], dict) else f", not {quoted(first['input'])}"
        path = ".".join(map(str, [place, *first["loc"]])).strip(".")
        raise Invalid(f"{first['msg']}{found}.", path or None) from error


def _read_saved(files: Files, given: Settings, catalog: Catalog) -> Saved:
    file: StateFile | GenotypeFile
    if files.tfne_state is not None and files.tfne_genotype is not None:
        raise Invalid("Give tfne_state or tfne_genotype, not both.", "tfne_genotype")
    if files.tfne_state is not None:
        file = parsed(StateFile, files.tfne_state, source := "tfne_state")
    elif files.tfne_genotype is not None:
        file = parsed(GenotypeFile, files.tfne_genotype, source := "tfne_genotype")
    else:
        return Saved()
    definitions = (file.neatwork.module_types if file.neatwork else {}) | given.module_types
    reader = importing.Reader(with_definitions(catalog, definitions))
    if isinstance(file, StateFile):
        saved = _saved_state(file, reader, source)
    else:
        genome = importing.read_genome(file, reader, source)
        saved = Saved(source, Start(genome=genome), _genotype_settings(file))
    saved.settings |= _domains(saved, reader.catalog, file.neatwork)
    saved.notes += reader.notes(source)
    return saved


def _saved_state(file: StateFile, reader: importing.Reader, source: str) -> Saved:
    state, best = importing.read_state(file, reader, source), file.population.best_genome
    # TFNE's populations can outgrow their configured size a little.
    sizes = {
        "modules": min(len(state.modules.members), 2000),
        "blueprints": min(len(state.blueprints.members), 1000),
    }
    note = (
        f"Generation {state.generation} of {source} is this job's generation 0. Its population is scored "
        "afresh, and its best genome and its stagnation history are reset."
    )
    settings = {"population": sizes} | (_genotype_settings(best) if best else {})
    return Saved(source, Start(state=state), settings, [note])


def _genotype_settings(file: GenotypeFile) -> Params:
    layers = [plain_layer(layer) for layer in file.output_layers]
    return {"output_layers": layers or None, "training": {"dtype": file.dtype}}


def _domains(saved: Saved, catalog: Catalog, own: OwnSettings | None) -> Params:
    """TFNE's files hold no domains, so the default ones are widened to the values that they hold."""
    if own:
        return own.model_dump()
    modules, blueprints = saved.members()
    optimizers = [blueprint.optimizer for blueprint in blueprints]
    return {
        "modules": {
            name: widened_defaults(catalog[name].genes or {}, (m.params for m in modules if m.type == name))
            for name in sorted({module.type for module in modules})
        },
        "optimizers": {
            name: widened_defaults(OPTIMIZERS[name], (o.config for o in optimizers if o.class_name == name))
            for name in sorted({optimizer.class_name for optimizer in optimizers})
        },
    }


def _blamed(error: Invalid, cfg: Translation, saved: Saved, written: Params) -> Invalid:
    """The error in the terms of the file that the faulty setting came from."""
    path = (error.field or "").split(".")
    if _holds(written, path[:MERGED_LEVELS]):
        return error
    for depth in range(len(path), 0, -1):
        if place := cfg.places.get(".".join(path[:depth])):
            return refusal(".".join([place, *path[depth:]]), error.cause)
    return Invalid(str(error), saved.source) if path[0] in saved.settings else error


def _holds(settings: Any, path: list[str]) -> bool:
    if not path or not isinstance(settings, dict):
        return True
    return path[0] in settings and _holds(settings[path[0]], path[1:])


def _check_members(saved: Saved, config: JobConfig) -> None:
    modules, blueprints = saved.members()
    for what, used, allowed in (
        ("module type", {module.type for module in modules}, config.modules),
        ("optimizer", {blueprint.optimizer.class_name for blueprint in blueprints}, config.optimizers),
    ):
        if missing := sorted(used - allowed.keys()):
            cause = f"It uses the {what} {missing[0]}, and the job's settings have only {', '.join(allowed)}."
            raise Invalid(cause, saved.source)
    if (genomes := len(list(blueprints)) * config.population.genomes_per_blueprint) > MOST_GENOMES:
        raise Invalid(f"It gives {genomes} genomes a generation; the most is {MOST_GENOMES}.", saved.source)


def _fitted(start: Start, config: JobConfig, profile: Profile) -> Start:
    genes = external.preset(config, profile).training_genes
    if genome := start.genome:
        return Start(
            genome=genome.replace(blueprint=importing.fit_blueprint(genome.blueprint, config, genes))
        )
    return Start(state=start.state and importing.fit_state(start.state, config, genes))
