import os
import random
from itertools import islice

import keras
import pytest

from app.cli.inspection import Inspection
from app.modules.builtin import BUILT_IN
from tests.support.plugins import Barren, LeakyDense, Picky

CONFIG = {
    "merge_method": [{"class_name": "Add", "config": {}}],
    "units": {"min": 8, "max": 64, "step": 8, "stddev": 16},
    "slope": {"min": 0.0, "max": 0.5, "step": 0.05, "stddev": 0.1},
}


def flaws(module_type):
    return {each.check: each for each in Inspection(module_type).findings() if each.verdict != "ok"}


def unimplemented(*_):
    raise NotImplementedError


class Unregistered(keras.layers.Layer):
    def call(self, x):
        return x


@pytest.mark.parametrize("name", ["Conv2DMaxPool2DDropout", "ResGatedGraphConv"])
def test_built_in_types_for_images_and_graphs_pass(name):
    assert flaws(BUILT_IN[name]({})) == {}


@pytest.mark.parametrize(
    ("methods", "check", "expected"),
    [
        ({"serialize": lambda self: {"units": {self.units}}}, "sampling", "JSON cannot hold"),
        ({"_snapped": lambda *_: int.from_bytes(os.urandom(4))}, "sampling", "would not repeat"),
        ({"serialize": lambda self: self._genes() | {"units": self.units + 8}}, "round trip", "units was"),
        ({"create_mutation": Barren.create_mutation}, "breeding", "no children today"),
        ({"_child": lambda self, *_: setattr(self, "slope", 0.9) or self}, "domains", "gave slope 0.9"),
        ({"get_distance": lambda *_: 1 / 7}, "distance", "0.1429 away from itself"),
        ({"get_distance": lambda a, b: float(a.units > b.units)}, "distance", "not symmetric"),
        ({"get_distance": lambda a, b: abs(a.units - b.units)}, "distance", "not from 0 to 1"),
        ({"create_downsampling_layer": lambda *_: keras.layers.Dense(3)}, "downsampling", "not to (8,)"),
        ({"create_module_layers": lambda _: [Unregistered()]}, "saving", "Unregistered"),
    ],
)
def test_a_flaw_fails_its_check_and_is_named(methods, check, expected):
    finding = getattr(
        Inspection(type("Flawed", (LeakyDense,), methods).as_module_type()(CONFIG)), check.replace(" ", "_")
    )
    with pytest.raises(Exception) as raised:
        finding()
    assert expected in str(raised.value)


class Paired(LeakyDense):
    def __init__(self, *arguments, kernel=None, **genes):
        self.kernel = kernel or (random.choice([1, 3]), random.choice([3, 5]))
        super().__init__(*arguments, **genes)

    def serialize(self):
        return super().serialize() | {"kernel": self.kernel}


@pytest.mark.parametrize(
    ("domain", "verdict"),
    [
        ({"min": 1, "max": 5, "step": 2}, "ok"),
        ([1, 3, 5], "ok"),
        ({"min": [1, 3], "max": [3, 5]}, "ok"),
        ({"min": 1, "max": 3}, "failed"),
        ([[1, 3], [3, 5]], "failed"),
    ],
)
def test_each_item_of_a_pair_is_held_to_the_genes_domain(domain, verdict):
    findings = islice(Inspection(Paired.as_module_type()(CONFIG | {"kernel": domain})).findings(), 5)
    assert [each.verdict for each in findings] == ["ok", "ok", "ok", verdict, "ok"]


def test_a_build_that_fails_for_some_values_is_reported_with_them():
    assert "{'units': 13}: RuntimeError: 13 is unlucky" in flaws(Picky({}))["build"].detail


def test_a_convolutional_class_is_tried_on_images_and_may_leave_downsampling_out():
    methods = {
        "create_module_layers": lambda self: [keras.layers.Conv2D(self.units, 3)],
        "create_downsampling_layer": unimplemented,
    }
    found = flaws(type("Convolving", (LeakyDense,), methods).as_module_type()(CONFIG))
    assert {check: finding.verdict for check, finding in found.items()} == {"downsampling": "note"}
