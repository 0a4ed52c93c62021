"""Module types defined in JSON: a stack of allow-listed layers whose arguments refer to genes."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from app.errors import Invalid, quoted, unknown
from app.evolution.genes import Params
from app.kind_names import KIND_NAMES
from app.modules.base import MERGE_METHOD, ModuleType
from app.modules.declaration import Gene, complete
from app.modules.layers import LAYERS, Layer, LayerSpec, make_layer
from app.modules.values import FLAG, Schema, check

NAME = "[A-Za-z][A-Za-z0-9_]{0,63}"
RESERVED_GENES = ("module_type", "module_id", "parent_mutation")
DEFINITION: Schema = {
    "type": "object",
    "properties": {
        "description": {"type": "string", "maxLength": 500},
        "genes": {"type": "object", "maxProperties": 64},
        "layers": {
            "type": "array",
            "minItems": 1,
            "maxItems": 32,
            "items": {
                "type": "object",
                "properties": {
                    "class_name": {"type": "string"},
                    "config": {"type": "object"},
                    "when": {"type": "string"},
                },
                "required": ["class_name"],
                "additionalProperties": False,
            },
        },
    },
    "required": ["layers"],
    "additionalProperties": False,
}


class Stack(ModuleType):
    specs: ClassVar[list[LayerSpec]]

    def layers(self, params: Params) -> list[Layer]:
        return [
            make_layer({"class_name": spec["class_name"], "config": _filled(spec.get("config", {}), params)})
            for spec in self.specs
            if "when" not in spec or params[spec["when"]]
        ]


def define_all(
    definitions: Mapping[str, Params], taken: Iterable[str], field: str
) -> dict[str, type[ModuleType]]:
    return {name: define(name, each, f"{field}.{name}", taken) for name, each in definitions.items()}


def define(name: str, definition: Params, field: str, taken: Iterable[str] = ()) -> type[ModuleType]:
    """The type that a definition describes, checked. `taken` are the names of the installed types."""
    _check_name(name, field)
    if name in taken:
        raise Invalid(f"{name} is an installed module type. Give the definition another name.", field)
    check(definition, DEFINITION, field)
    genes = _genes(definition, field)
    complete(genes, {}, f"{field}.genes")
    classes = [spec["class_name"] for spec in definition["layers"]]
    kinds = _kinds(classes)
    attributes = {
        "__doc__": definition.get("description", ", then ".join(classes) + "."),
        "genes": genes,
        "specs": definition["layers"],
        "kinds": kinds,
        "pointwise": kinds == KIND_NAMES and "Flatten" not in classes,
    }
    return type(name, (Stack,), attributes)


def _check_name(name: str, field: str) -> None:
    if not re.fullmatch(NAME, name):
        raise Invalid(f"{quoted(name)} is not a name: use a letter, then letters, digits and _.", field)


def _genes(definition: Params, field: str) -> dict[str, Gene]:
    """A gene may take the values that every argument it is used for may take."""
    defaults = {"merge_method": MERGE_METHOD.default} | definition.get("genes", {})
    uses: dict[str, list[Schema]] = {name: [] for name in defaults} | {"merge_method": [MERGE_METHOD.values]}
    for position, spec in enumerate(definition["layers"]):
        for gene, schema, place in _references(spec, f"{field}.layers.{position}"):
            if gene not in uses:
                raise unknown("gene", gene, uses, place)
            uses[gene] += [schema] * (schema not in uses[gene])
    for name, schemas in uses.items():
        place = f"{field}.genes.{name}"
        _check_name(name, place)
        if name in RESERVED_GENES:
            raise Invalid("This name is reserved. Call the gene something else.", place)
        if not schemas:
            raise Invalid(f'No layer uses it. Refer to it as "${name}", or remove it.', place)
    return {
        name: Gene(first | {"allOf": rest} if rest else first, defaults[name])
        for name, (first, *rest) in uses.items()
    }


def _references(spec: LayerSpec, field: str) -> list[tuple[str, Schema, str]]:
    """Checks a layer, and gives each gene that it names with the values allowed there and the field."""
    if spec["class_name"] not in LAYERS:
        raise unknown("layer", spec["class_name"], LAYERS, f"{field}.class_name")
    schema, config = LAYERS[spec["class_name"]], spec.get("config", {})
    arguments, references = schema["properties"], []
    for argument, value in config.items():
        place = f"{field}.config.{argument}"
        if argument not in arguments:
            raise unknown(f"argument of {spec['class_name']}", argument, arguments, place)
        if gene := _gene_named(value):
            references.append((gene, arguments[argument], place))
        else:
            check(value, arguments[argument], place)
    check(config, {"required": schema["required"]}, f"{field}.config")
    if "when" in spec:
        if not spec["when"].endswith("_flag") or _gene_named(spec["when"]):
            raise Invalid('Give the name of a gene that ends in _flag, without "$".', f"{field}.when")
        references.append((spec["when"], FLAG, f"{field}.when"))
    return references


def _gene_named(value: Any) -> str | None:
    return value[1:] if isinstance(value, str) and value.startswith("$") else None


def _filled(config: Params, params: Params) -> Params:
    return {key: params[gene] if (gene := _gene_named(value)) else value for key, value in config.items()}


def _kinds(classes: list[str]) -> tuple[str, ...]:
    if any(name.endswith("2D") for name in classes):
        return ("image",)
    if any(name.endswith(("1D", "LSTM", "GRU")) for name in classes):
        return ("sequence",)
    return KIND_NAMES
