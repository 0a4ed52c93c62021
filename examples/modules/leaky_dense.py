"""A module class written to TFNE's interface. Only the last import differs from one for TFNE itself."""

import math
import random

import numpy as np
import tensorflow as tf

from app.tfne import CoDeepNEATModuleBase, round_with_step

GENES = ("merge_method", "units", "slope")


class LeakyDense(CoDeepNEATModuleBase):
    """A dense layer with a leaky ReLU whose slope evolves."""

    def __init__(
        self,
        config_params,
        module_id,
        parent_mutation,
        dtype,
        merge_method=None,
        units=None,
        slope=None,
        self_initialization_flag=False,
    ):
        super().__init__(config_params, module_id, parent_mutation, dtype)
        self.merge_method, self.units, self.slope = merge_method, units, slope
        if self_initialization_flag:
            self.merge_method = random.choice(config_params["merge_method"])
            for name in ("units", "slope"):
                domain = config_params[name]
                setattr(self, name, self._snapped(name, random.uniform(domain["min"], domain["max"])))

    def __str__(self):
        return f"LeakyDense #{self.module_id}: {self.units} units, slope {self.slope}"

    def get_module_type(self):
        return "LeakyDense"

    def create_module_layers(self):
        dense = tf.keras.layers.Dense(self.units, dtype=self.dtype)
        return dense, lambda x: tf.nn.relu(x) - self.slope * tf.nn.relu(-x)

    def create_downsampling_layer(self, in_shape, out_shape):
        return tf.keras.layers.Dense(out_shape[-1], dtype=self.dtype)

    def create_mutation(self, offspring_id, max_degree_of_mutation):
        genes = self._genes()
        chosen = random.sample(GENES, math.ceil(max_degree_of_mutation * len(GENES)))
        for name in chosen:
            domain = self.config_params[name]
            if name == "merge_method":
                genes[name] = random.choice(domain)
            else:
                genes[name] = self._snapped(name, np.random.normal(genes[name], domain["stddev"]))
        return self._child(offspring_id, {"parent_id": self.module_id, "mutation": "mutation"}, genes)

    def create_crossover(self, offspring_id, less_fit_module, max_degree_of_mutation):
        genes = self._genes()
        for name in ("units", "slope"):
            genes[name] = self._snapped(name, (genes[name] + getattr(less_fit_module, name)) / 2)
        parents = (self.module_id, less_fit_module.get_id())
        return self._child(offspring_id, {"parent_id": parents, "mutation": "crossover"}, genes)

    def serialize(self):
        return {
            "module_type": self.get_module_type(),
            "module_id": self.module_id,
            "parent_mutation": self.parent_mutation,
            **self._genes(),
        }

    def get_distance(self, other_module):
        widths = sorted([self.units, other_module.units])
        return (1 - widths[0] / widths[1] + abs(self.slope - other_module.slope)) / 2

    def _genes(self):
        return {name: getattr(self, name) for name in GENES}

    def _snapped(self, name, value):
        domain = self.config_params[name]
        return round_with_step(value, domain["min"], domain["max"], domain["step"])

    def _child(self, module_id, parent_mutation, genes):
        return LeakyDense(self.config_params, module_id, parent_mutation, self.dtype, **genes)
