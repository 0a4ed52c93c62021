"""Declaring genes, and checking a user's domains against the declaration."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from app.errors import Invalid, quoted, unknown
from app.evolution.genes import Choice, Domain, GeneSet, Params, Range, parse_domain
from app.modules.values import FLAG, Schema, check, number


@dataclass(frozen=True)
class Gene:
    values: Schema
    """What any one value must satisfy."""
    default: Any
    """The domain to search when a config leaves this gene out."""

    @property
    def integer(self) -> bool:
        types = self.values.get("type", [])
        return "integer" in (types if isinstance(types, list) else [types])


Genes = Mapping[str, Gene]


def complete(genes: Genes, config: Params, field: str) -> Params:
    """`config`, checked, with a default for each gene that it leaves out."""
    for name in config:
        if name not in genes:
            raise unknown("gene", name, genes, f"{field}.{name}")
    written = {name: config.get(name, gene.default) for name, gene in genes.items()}
    for name, gene in genes.items():
        try:
            domain = _domain(name, gene, written[name])
        except ValueError as error:
            raise Invalid(str(error), f"{field}.{name}") from error
        for value in _extremes(domain):
            check(value, gene.values, f"{field}.{name}")
    return written


def gene_set(genes: Genes, config: Params) -> GeneSet:
    return GeneSet(
        {name: _domain(name, gene, config.get(name, gene.default)) for name, gene in genes.items()}
    )


def legal_values(genes: Genes, params: Params, field: str) -> Params:
    """`params`, with each declared gene's value checked. JSON's 16.0 becomes the 16 that Keras needs."""
    declared = [name for name in params if name in genes]
    for name in declared:
        check(params[name], genes[name].values, f"{field}.{name}")
    whole = [name for name in declared if genes[name].integer and isinstance(params[name], float)]
    return params | {name: int(params[name]) for name in whole}


def check_within(genes: Genes, config: Params, params: Params, field: str) -> None:
    """Only the domains that `config` itself gives are binding."""
    for name, written in config.items():
        if name in params and params[name] not in _domain(name, genes[name], written):
            cause = f"{quoted(params[name])} is outside this gene's domain, {quoted(written)}."
            raise Invalid(cause, f"{field}.{name}")


def widened_defaults(genes: Genes, samples: Iterable[Params]) -> Params:
    """The default domains that had to grow to hold these legal values."""
    grown: Params = {}
    for params in samples:
        for name in (name for name in genes if name in params):
            written, value = grown.get(name, genes[name].default), params[name]
            if value in (domain := _domain(name, genes[name], written)):
                continue
            if isinstance(domain, Choice):
                grown[name] = [*domain.values, value]
            elif not isinstance(domain, Range):
                grown[name] = 0.5
            elif isinstance(value, int | float) and (value > 0 or not domain.log):
                grown[name] = written | {"min": min(domain.min, value), "max": max(domain.max, value)}
    return grown


def config_schema(genes: Genes) -> Schema:
    """The JSON schema of a config: the ways to write each gene's domain."""
    properties = {
        name: {"anyOf": _ways_to_write(name, gene), "default": gene.default} for name, gene in genes.items()
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _ways_to_write(name: str, gene: Gene) -> list[Schema]:
    ways = [gene.values, {"type": "array", "items": gene.values, "minItems": 1}]
    if name.endswith("_flag"):
        ways.append(number(0, 1))
    elif gene.integer or gene.values.get("type") == "number":
        spacing = {
            "step": {"type": "number", "exclusiveMinimum": 0},
            "stddev": {"type": "number", "minimum": 0},
        }
        properties = {"min": gene.values, "max": gene.values, **spacing, "log": FLAG}
        ways.append(
            {
                "type": "object",
                "properties": properties,
                "required": ["min", "max"],
                "additionalProperties": False,
            }
        )
    return ways


def _domain(name: str, gene: Gene, written: Any) -> Domain:
    domain = parse_domain(name, written, integer=gene.integer)
    if isinstance(domain, Range) and "enum" in gene.values:
        raise ValueError(f"{written!r} is a range; give one or a list of {gene.values['enum']}")
    return domain


def _extremes(domain: Domain) -> tuple[Any, ...]:
    if isinstance(domain, Choice):
        return domain.values
    return (domain.min, domain.max) if isinstance(domain, Range) else (True,)
