"""Layer arguments that are objects in Keras: initializers, regularizers and constraints."""

from typing import Any

from app.modules import values
from app.modules.values import Schema, number, one_of, positive, whole


def arguments(*required: str, **allowed: Schema) -> Schema:
    return {"type": "object", "properties": allowed, "required": [*required], "additionalProperties": False}


def spec_schema(classes: dict[str, Schema], **more: Schema) -> Schema:
    """The schema of `{"class_name": ..., "config": {...}}` for an allow-list."""
    return arguments("class_name", class_name=one_of(*classes), config={"type": "object"}, **more) | {
        "allOf": [
            {
                "if": {"properties": {"class_name": {"const": name}}, "required": ["class_name"]},
                "then": {"properties": {"config": config}, "required": ["config"] * bool(config["required"])},
            }
            for name, config in classes.items()
        ]
    }


def or_null(schema: Schema) -> Schema:
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return schema | {"type": [*types, "null"]}


def _name_or_spec(names: list[str | None], classes: dict[str, Schema]) -> Schema:
    """Keras writes `module` and `registered_name` too. They are never looked at."""
    spec = spec_schema(classes, module={}, registered_name={})
    return {"if": {"type": "object"}, "then": spec, "else": one_of(*names, *classes)}


SEED = or_null(whole(0, 2**31 - 1))
_AMOUNT, _SIZE = number(-1e6, 1e6), number(0, 1e6)
_AXES = whole(-4, 3) | {"type": ["integer", "array"], "items": whole(-4, 3), "maxItems": 4}
_FANS = {"input_axes": one_of(None), "output_axes": one_of(None)}

_INITIALIZERS = {
    **{
        family + shape: arguments(seed=SEED, **_FANS)
        for family in ("Glorot", "He", "Lecun")
        for shape in ("Uniform", "Normal")
    },
    **dict.fromkeys(("RandomNormal", "TruncatedNormal"), arguments(mean=_AMOUNT, stddev=_SIZE, seed=SEED)),
    **dict.fromkeys(("Zeros", "Ones"), arguments()),
    "RandomUniform": arguments(minval=_AMOUNT, maxval=_AMOUNT, seed=SEED),
    "Orthogonal": arguments(gain=_SIZE, seed=SEED),
    "Constant": arguments(value=_AMOUNT),
    "VarianceScaling": arguments(
        scale=positive(1e6),
        mode=one_of("fan_in", "fan_out", "fan_avg"),
        distribution=one_of("truncated_normal", "untruncated_normal", "uniform"),
        seed=SEED,
        **_FANS,
    ),
}
_REGULARIZERS = {"L1": arguments(l1=_SIZE), "L2": arguments(l2=_SIZE), "L1L2": arguments(l1=_SIZE, l2=_SIZE)}
_CONSTRAINTS = {
    "NonNeg": arguments(),
    "UnitNorm": arguments(axis=_AXES),
    "MaxNorm": arguments(max_value=_SIZE, axis=_AXES),
    "MinMaxNorm": arguments(min_value=_SIZE, max_value=_SIZE, rate=number(0, 1), axis=_AXES),
}

INITIALIZER = _name_or_spec([*values.INITIALIZER["enum"], "variance_scaling"], _INITIALIZERS)
REGULARIZER = _name_or_spec([None, "l1", "l2"], _REGULARIZERS)
CONSTRAINT = _name_or_spec([None, "non_neg", "unit_norm", "max_norm", "min_max_norm"], _CONSTRAINTS)


def of_weights(*names: str) -> dict[str, Schema]:
    kinds = {"initializer": INITIALIZER, "regularizer": REGULARIZER, "constraint": CONSTRAINT}
    return {f"{name}_{kind}": schema for name in names for kind, schema in kinds.items()}


def built(argument: str, value: Any) -> Any:
    """A dictionary must not reach Keras, which would hand it to its deserializer."""
    if not isinstance(value, dict):
        return value
    import keras

    module, classes = {
        "initializer": (keras.initializers, _INITIALIZERS),
        "regularizer": (keras.regularizers, _REGULARIZERS),
        "constraint": (keras.constraints, _CONSTRAINTS),
    }[argument.rpartition("_")[2]]
    values.check(value, spec_schema(classes, module={}, registered_name={}), argument)
    config = {name: each for name, each in value.get("config", {}).items() if each is not None}
    return getattr(module, value["class_name"])(**config)
