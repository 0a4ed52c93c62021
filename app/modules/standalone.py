"""One module outside any job: its record, and its layers on an input of their own."""

from random import Random
from typing import Any

from pydantic import BaseModel

from app.errors import Invalid
from app.evolution.genes import Params
from app.modules.base import Context, ModuleType, Shape
from app.modules.declaration import check_within, complete, legal_values, widened_defaults
from app.modules.layers import Tensor, through
from app.modules.values import as_json

Model = Any


class Module(BaseModel):
    id: str
    type: str
    definition: Params | None
    config: Params
    params: Params
    fitness: float | None
    parent_mutation: dict[str, Any]


def found(module_type: type[ModuleType], draft: Module, seed: int) -> Module:
    """The draft with its config and params complete. Default domains grow to hold the values given."""
    config, params = draft.config, draft.params
    if (genes := module_type.describe().genes) is not None:
        params = legal_values(genes, params, "params")
        given, config = config, complete(genes, widened_defaults(genes, [params]) | config, "config")
        check_within(genes, given, params, "params")
    params = as_json(module_type(config).complete_params(params, Random(seed), "params"))
    return draft.model_copy(update={"config": config, "params": params})


def build(module_type: ModuleType, params: Params, shape: Shape, *, with_edges: bool = False) -> Model:
    """A graph module's rows are nodes, and its model takes the edges as a second input."""
    import keras

    x = keras.Input(shape)
    edges = keras.Input((2,), dtype="int32") if with_edges else None
    return _model(x if edges is None else [x, edges], module_type.apply(x, params, Context(edges=edges)))


def downsample(module_type: ModuleType, params: Params, shape: Shape, target: Shape) -> Model:
    import keras

    x = keras.Input(shape)
    output = through(x, module_type.downsample(params, shape, target))
    if tuple(output.shape[1:]) != target:
        raise Invalid(f"{module_type.name} downsamples {shape} to {output.shape[1:]}, not to {target}.")
    return _model(x, output)


def _model(inputs: Any, output: Tensor) -> Model:
    import keras

    if any(side is not None and side < 1 for side in output.shape):
        raise Invalid(f"The module shrinks its input to nothing: its output has shape {output.shape[1:]}.")
    return keras.Model(inputs, output)
