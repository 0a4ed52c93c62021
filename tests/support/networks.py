"""Problems and delivered models made in this process, with no service."""

from random import Random

import numpy as np

from app.datasets.profile import Column, Data, Profile, Split
from app.datasets.splits import split
from app.evolution.graph import Graph
from app.evolution.state import Blueprint, Genome, Markings, Module, Optimizer
from app.kinds.registry import kind_named
from app.modules.builtin import BUILT_IN
from app.search.config import JobConfig, Training
from app.search.trial import Order, whole_model
from workers.assignment import Assignment, Bag
from workers.ensemble import Ensemble, Part
from workers.evaluation import evaluate
from workers.networks.assembly import assemble

ADAM = {"learning_rate": 0.01, "beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-7}
DEFAULTS = Training(loss="auto", category_effects=True)
TYPES = {name: module_type({}) for name, module_type in BUILT_IN.items()}


def pipeline_of(kind, x, y, columns=(), training=DEFAULTS, **arrays):
    labels = [f"class {number}" for number in range(y.max() + 1)] if y.dtype.kind == "i" else []
    task = "classification" if labels else "regression"
    profile = Profile(kind=kind, task=task, rows=len(y), shape=x.shape[1:], labels=labels, columns=columns)
    profile.split = Split(method="random", reason="")
    data = Data(profile, {"x": x, "y": y, **arrays})
    return kind_named(kind).pipeline()(data, split(data, 0), training)


def table_pipeline(table, y, dates=(), **arrays):
    """`table` has an array for each column. Text makes a category, in which "" is a gap."""
    columns, stored = [], []
    for name, values in table.items():
        kind = "date" if name in dates else "number"
        categories = []
        if values.dtype.kind in "UO":
            kind, categories = "category", np.unique(values[values != ""].astype(str))
            values = np.where(values == "", np.nan, np.searchsorted(categories, values.astype(str)))
        columns.append(Column(name=name, type=kind, categories=list(map(str, categories))))
        stored.append(values.astype("float64"))
    return pipeline_of("table", np.column_stack(stored), y, columns, **arrays)


def chain(*parts, **hyperparameters):
    """A genome from (type, params) pairs. The params left out are sampled."""
    modules = {
        number: Module(id=number, type=name, params=TYPES[name].space().sample(Random(0)) | params)
        for number, (name, params) in enumerate(parts, 1)
    }
    blueprint = Blueprint(
        id=1,
        graph=Graph.chain(list(modules), Markings().split),
        optimizer=Optimizer(class_name="Adam", config=ADAM),
        hyperparameters=hyperparameters,
    )
    return Genome(blueprint=blueprint, modules=modules)


def untrained(pipeline, *genomes, dtype="float32"):
    """A delivered model, with every weight of its networks moved off its initial value."""
    config = JobConfig(metric="accuracy" if pipeline.profile.labels else "r2", training=Training(dtype=dtype))
    return Ensemble(pipeline, config, TYPES, [_part(pipeline, config, genome) for genome in genomes]).model


def _part(pipeline, config, genome):
    if whole_model(genome):
        order = Order(number=1, candidate=1, rung="screening", epochs=1)
        return Part(genome, evaluate(Assignment(pipeline, config, TYPES, genome, order))[1], votes=2)
    rng, weights = np.random.default_rng(0), assemble(pipeline, genome, config, TYPES).model.get_weights()
    return unscored(genome, [each + rng.normal(0, 0.05, each.shape) for each in weights])


def unscored(genome, weights):
    return Part(genome, Bag([weights], np.zeros(0, int), np.zeros(0)))
