"""The values that a gene or a layer argument may take, as JSON schemas.

They are data, so the API can check a config against a type whose code only the workers load.
"""

import json
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from app.errors import Invalid, quoted

Schema = dict[str, Any]


def whole(low: int, high: int) -> Schema:
    return {"type": "integer", "minimum": low, "maximum": high}


def number(low: float, high: float) -> Schema:
    return {"type": "number", "minimum": low, "maximum": high}


def positive(high: float) -> Schema:
    return {"type": "number", "exclusiveMinimum": 0, "maximum": high}


def one_of(*values: Any) -> Schema:
    return {"enum": list(values)}


FLAG: Schema = {"type": "boolean"}
RATE: Schema = {"type": "number", "minimum": 0, "exclusiveMaximum": 1}
WIDTH = whole(1, 8192)
WINDOW = whole(1, 64)
PADDING = one_of("valid", "same")
ACTIVATION = one_of(
    *("linear", "relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "swish", "mish"),
    *("tanh", "sigmoid", "hard_sigmoid", "softmax", "softplus", "softsign", "exponential"),
    *("hard_silu", "hard_swish", "log_softmax"),
)
INITIALIZER = one_of(
    *("glorot_uniform", "glorot_normal", "he_uniform", "he_normal", "lecun_uniform", "lecun_normal"),
    *("orthogonal", "random_uniform", "random_normal", "truncated_normal", "zeros", "ones"),
)


def as_json(value: Any) -> Any:
    """The value as it comes back from storage. Raises TypeError or ValueError if JSON cannot hold it."""
    return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False, default=_from_numpy).encode())


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"JSON cannot hold {quoted(value)}")
    return value.tolist()


def check(value: Any, schema: Schema, field: str) -> None:
    if error := best_match(Draft202012Validator(schema).iter_errors(value)):
        cause = error.message.replace(repr(error.instance), quoted(error.instance), 1)
        raise Invalid(cause[:1000], ".".join([field, *map(str, error.absolute_path)]))
