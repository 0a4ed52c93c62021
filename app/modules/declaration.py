"""Declaring genes, and checking a user's domains against the declaration."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from app.errors import Invalid, unknown
from app.evolution.genes import Choice, Domain, GeneSet, Params, Range, parse_domain
from app.modules.values import Schema, check


@dataclass(frozen=True)
class Gene:
    values: Schema
    """What any one value must satisfy."""
    default: Any
    """The domain to search when a config leaves this gene out."""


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


def _domain(name: str, gene: Gene, written: Any) -> Domain:
    domain = parse_domain(name, written, integer=gene.values.get("type") == "integer")
    if isinstance(domain, Range) and "enum" in gene.values:
        raise ValueError(f"{written!r} is a range; give one or a list of {gene.values['enum']}")
    return domain


def _extremes(domain: Domain) -> tuple[Any, ...]:
    if isinstance(domain, Choice):
        return domain.values
    return (domain.min, domain.max) if isinstance(domain, Range) else (True,)
