"""From the text of a .cfg file to a job's settings."""

import ast
import configparser
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from app.errors import Invalid, quoted, unknown
from app.evolution.genes import Params
from app.evolution.rules import BlueprintRates, ModuleRates
from app.modules.base import Description
from app.modules.values import FLAG, as_json
from app.search.optimizers import OPTIMIZERS
from app.tfne.values import Clamp, plain_gene

FIELD = "tfne_config"
KERAS_BATCH_SIZE = 32
SPECIATION_KEYS = {
    "type": "type",
    "min_offspring": "min_offspring",
    "reprod_thres": "reproduction_threshold",
    "distance": "distance",
    "max_stagnation": "max_stagnation",
    "species_elitism": "species_elitism",
    "rebase_repr": "rebase_representative",
    "reinit_extinct": "reinit_extinct",
    "species_count": "species_count",
}
SPECIATION_TYPES = {
    "mod_spec_type": ("basic", "param-distance-fixed", "param-distance-dynamic"),
    "bp_spec_type": ("basic", "gene-overlap-fixed", "gene-overlap-dynamic"),
}
BLUEPRINT_MUTATIONS = ("add_conn", "add_node", "rem_conn", "rem_node", "node_spec", "optimizer")


def _speciation(prefix: str, population: str) -> dict[str, str]:
    keys = SPECIATION_KEYS | {f"{prefix}_elitism": "elitism"}
    return {f"{prefix}_spec_{key}": f"speciation.{population}.{name}" for key, name in keys.items()}


SECTIONS: dict[str, dict[str, str]] = {
    "EVALUATION": {"epochs": "training.epochs", "batch_size": "training.batch_size", "preprocessing": ""},
    "POPULATION": {
        "bp_pop_size": "population.blueprints",
        "mod_pop_size": "population.modules",
        "genomes_per_bp": "population.genomes_per_blueprint",
    },
    "GENOME": {
        "dtype": "training.dtype",
        "output_layers": "output_layers",
        "available_modules": "",
        "available_optimizers": "",
    },
    "MODULE_SPECIATION": _speciation("mod", "modules"),
    "BP_SPECIATION": _speciation("bp", "blueprints"),
    "MODULE_EVOLUTION": {
        "mod_max_mutation": "breeding.modules.max_mutation",
        "mod_mutation_prob": "breeding.modules.mutation",
        "mod_crossover_prob": "breeding.modules.crossover",
    },
    "BP_EVOLUTION": {
        "bp_max_mutation": "breeding.blueprints.max_mutation",
        **{f"bp_mutation_{name}_prob": f"breeding.blueprints.{name}" for name in BLUEPRINT_MUTATIONS},
        "bp_crossover_prob": "breeding.blueprints.crossover",
    },
}
"""Each section's keys, with the setting that a key gives if it gives exactly one."""

Sections = dict[str, Params]


@dataclass
class Translation:
    settings: Params = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)
    """For each setting's dotted path, where the file has it."""
    notes: list[str] = field(default_factory=list)

    def put(self, path: str, value: Any, place: str) -> None:
        *parents, last = path.split(".", 2)
        holder = self.settings
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[last], self.places[path] = value, place


def refusal(place: str, cause: str) -> Invalid:
    return Invalid(f"{place}: {cause}", FIELD)


def translate(text: str, module_types: Mapping[str, Description]) -> Translation:
    """Values are checked later, with those of any other job."""
    sections, translation = _read(text), Translation()
    modules = {_section("MODULE", name): name for name in module_types}
    optimizers = {_section("OPTIMIZER", name): name for name in OPTIMIZERS}
    chosen_modules = _available(sections, "available_modules", "module type", modules)
    chosen_optimizers = _available(sections, "available_optimizers", "optimizer", optimizers)
    for section in sections:
        if section not in SECTIONS | modules | optimizers:
            raise unknown("section", section, [*SECTIONS, *modules, *optimizers], FIELD)
    for section in SECTIONS:
        _put_section(translation, section, sections.get(section, {}))
    _complete_probabilities(translation, "MODULE_EVOLUTION", "modules", ModuleRates().weights())
    _complete_probabilities(translation, "BP_EVOLUTION", "blueprints", BlueprintRates().weights())
    for section, name in chosen_modules.items():
        genes = sections.get(section, {})
        if module_types[name].genes is not None:  # A class that reads its own config gets it as written.
            genes = {key: plain_gene(key, written) for key, written in genes.items()}
        _put_genes(translation, f"modules.{name}", section, genes)
    for section, name in chosen_optimizers.items():
        genes = _optimizer_genes(translation, section, name, sections.get(section, {}))
        _put_genes(translation, f"optimizers.{name}", section, genes)
    return translation


def _section(prefix: str, name: str) -> str:
    return f"{prefix}_{name.upper()}"


def _read(text: str) -> Sections:
    parser = configparser.ConfigParser(
        interpolation=None, inline_comment_prefixes=("#", ";"), default_section=""
    )
    try:
        parser.read_file(text.removeprefix("\ufeff").splitlines(), "the file")
    except configparser.Error as error:
        raise Invalid(" ".join(str(error).split())[:500], FIELD) from error
    if not parser.sections():
        raise Invalid("It has no sections. Give the text of a .cfg file.", FIELD)
    return {
        section: {key: _literal(value, f"[{section}] {key}") for key, value in parser[section].items()}
        for section in parser.sections()
    }


def _literal(text: str, place: str) -> Any:
    """`literal_eval` only parses: it calls nothing and looks up no name."""
    try:
        return as_json(ast.literal_eval(text.strip()))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        cause = f"{quoted(text)} is not a number, a quoted text, True, False, None, a list or a dict."
        raise refusal(place, cause) from error


def _available(sections: Sections, key: str, what: str, known: dict[str, str]) -> dict[str, str]:
    """Sections and names of what [GENOME] lists or, if it has no list, of what has a section."""
    listed = sections.get("GENOME", {}).get(key)
    if listed is None:
        return {section: known[section] for section in sections if section in known}
    names, place = listed if isinstance(listed, list) else [listed], f"[GENOME] {key}"
    if not names:
        raise refusal(place, f"List at least one {what}.")
    by_name = {name.lower(): section for section, name in known.items()}
    for name in map(str, names):
        if name.lower() not in by_name:
            raise refusal(place, unknown(what, name, known.values()).cause)
    return {by_name[name.lower()]: known[by_name[name.lower()]] for name in map(str, names)}


def _put_section(translation: Translation, section: str, values: Params) -> None:
    for key, value in values.items():
        place = f"[{section}] {key}"
        if key not in SECTIONS[section]:
            raise refusal(f"[{section}]", unknown("key", key, SECTIONS[section]).cause)
        if key == "preprocessing" and value is not None:
            translation.notes.append(f"{place} is ignored, as it is by TFNE.")
        if path := SECTIONS[section][key]:
            translation.put(path, _setting(key, value, place), place)


def _setting(key: str, value: Any, place: str) -> Any:
    if types := SPECIATION_TYPES.get(key):
        if value not in types:
            raise refusal(place, unknown("speciation type", str(value), types).cause)
        return value.rpartition("-")[2]
    return KERAS_BATCH_SIZE if key == "batch_size" and value is None else plain_gene(key, value)


def _complete_probabilities(
    translation: Translation, section: str, population: str, defaults: dict[str, float]
) -> None:
    """Those left out share what the others leave, in the proportions of their defaults."""
    rates = translation.settings.get("breeding", {}).get(population, {})
    given = [rates[name] for name in defaults if name in rates]
    if not given or not all(isinstance(value, int | float) and 0 <= value <= 1 for value in given):
        return
    omitted = {name: weight for name, weight in defaults.items() if name not in rates}
    left = round(1 - math.fsum(given), 4)
    if left < 0 or (left > 0 and not omitted):
        raise refusal(f"[{section}]", f"The probabilities sum to {1 - left:g}, and must sum to 1.")
    rates |= {name: round(left * weight / sum(omitted.values()), 6) for name, weight in omitted.items()}


def _optimizer_genes(translation: Translation, section: str, name: str, values: Params) -> Params:
    clamp = Clamp()
    genes = {key: clamp(key, value) for key, value in values.items()}
    translation.notes += clamp.notes(f"[{section}]")
    for key, gene in OPTIMIZERS[name].items():
        if gene.values == FLAG and isinstance(chance := genes.get(key), float) and 0 <= chance <= 1:
            genes[key] = [True, False] if 0 < chance < 1 else bool(chance)
            if chance not in (0, 0.5, 1):
                translation.notes.append(f"[{section}] {key} is true half of the time, not {chance} of it.")
    return genes


def _put_genes(translation: Translation, path: str, section: str, genes: Params) -> None:
    translation.put(path, {}, f"[{section}]")
    for key, written in genes.items():
        translation.put(f"{path}.{key}", written, f"[{section}] {key}")
