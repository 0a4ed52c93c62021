"""Answering operations on modules. Only `build` and `downsample` import TensorFlow."""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from app.errors import Invalid, Problem
from app.evolution.genes import Params
from app.evolution.modules import replaced_values
from app.evolution.rules import ModuleSpace
from app.kinds.registry import all_have_edges
from app.modules import registry, standalone
from app.modules.base import ModuleType
from app.modules.distances import all_pairs
from app.modules.standalone import Module
from app.modules.values import as_json
from app.store import modules
from app.store.tables import Json, Operation, new_id
from workers.lease import describe
from workers.operations import Answer


def answer(operation: Operation) -> Answer:
    request = operation.request
    operands = [Module(**module) for module in request["modules"]]
    try:
        result = OPERATIONS[request["op"]](request, *operands)
    except Problem:
        raise
    except (Exception, SystemExit) as error:
        raise Invalid(describe(error)) from error
    if isinstance(result, Module):
        return {"module": result.model_dump()}, [modules.row(operation.owner, result)]
    return result, []


def _type_of(module: Module) -> ModuleType:
    return registry.find(module.type, module.definition)(module.config)


def _create(request: Json, draft: Module) -> Module:
    return standalone.found(registry.find(draft.type), draft, request["seed"])


def _mutate(request: Json, parent: Module) -> Module:
    degree, rng = request["max_degree_of_mutation"], Random(request["seed"])
    params = as_json(_type_of(parent).space().mutate(as_json(parent.params), degree, rng))
    changed = replaced_values(parent.params, params)
    return _child(parent, params, {"parent_id": parent.id, "mutation": "mutation", "mutated_params": changed})


def _crossover(request: Json, fitter: Module, other: Module) -> Module:
    degree, rng = request["max_degree_of_mutation"], Random(request["seed"])
    params = as_json(_type_of(fitter).space().cross(fitter.params, other.params, degree, rng))
    return _child(fitter, params, {"parent_id": [fitter.id, other.id], "mutation": "crossover"})


def _child(parent: Module, params: Params, origin: Json) -> Module:
    return Module(
        **dict(parent) | {"id": new_id(), "params": params, "fitness": None, "parent_mutation": origin}
    )


def _distance(request: Json, *operands: Module) -> Json:
    spaces: dict[str, ModuleSpace] = {}
    kinds: dict[str, dict[int, ModuleSpace]] = defaultdict(dict)
    for position, module in enumerate(operands):
        kind = json.dumps([module.type, module.definition], sort_keys=True)
        if (key := kind + json.dumps(module.config, sort_keys=True)) not in spaces:
            spaces[key] = _type_of(module).space()
        kinds[kind][position] = spaces[key]
    matrix = np.ones((len(operands), len(operands)))
    for members in kinds.values():
        within = all_pairs(list(members.values()), [operands[position].params for position in members])
        matrix[np.ix_(list(members), list(members))] = within
    return {"distances": matrix.tolist()}


def _build(request: Json, module: Module) -> Json:
    module_type, shape = _type_of(module), tuple(request["input_shape"])
    with_edges = all_have_edges(module_type.kinds)
    return _anatomy(lambda: standalone.build(module_type, module.params, shape, with_edges=with_edges))


def _downsample(request: Json, module: Module) -> Json:
    shape, target = tuple(request["input_shape"]), tuple(request["output_shape"])
    return _anatomy(lambda: standalone.downsample(_type_of(module), module.params, shape, target))


def _anatomy(make_model: Callable[[], Any]) -> Json:
    import keras

    from app.keras_internals import weights_deferred

    # Without this, layers' names would count on from the last operation.
    keras.utils.clear_session(free_memory=False)
    with weights_deferred(allocate=False):
        model = make_model()
        layers = [each for each in model.operations if not isinstance(each, keras.layers.InputLayer)]
        configs = [keras.saving.serialize_keras_object(layer) for layer in layers]
        return {
            "layers": as_json([{key: config[key] for key in ("class_name", "config")} for config in configs]),
            "output_shape": list(model.output_shape[1:]),
            "parameters": sum(math.prod(weight.shape) for weight in model.weights),
        }


def _rules(request: Json, module: Module) -> Json:
    if (rules := getattr(_type_of(module), "rules", None)) is None:
        raise Invalid(f"{module.type} has no logic form; rules is for graph modules.", "modules")
    names = ("in_channels", "output_name", "feature_name", "edge_name")
    return {"rules": as_json(rules(module.params, **{name: request[name] for name in names}))}


OPERATIONS: dict[str, Callable[..., Json | Module]] = {
    "create": _create,
    "mutate": _mutate,
    "crossover": _crossover,
    "distance": _distance,
    "build": _build,
    "downsample": _downsample,
    "rules": _rules,
}
