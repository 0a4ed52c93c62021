"""Users' module types that misbehave, or that take liberties which TFNE allowed."""

import keras
import tensorflow as tf

from app.modules.base import ModuleType
from app.modules.declaration import Gene
from app.modules.plugins import resolve
from app.modules.values import WIDTH
from tests.support.tfne import EXAMPLES

LeakyDense = resolve(f"{EXAMPLES / 'leaky_dense.py'}:LeakyDense")


class Picky(ModuleType):
    genes = {"units": Gene(WIDTH, [8, 13])}

    def layers(self, params):
        if params["units"] == 13:
            raise RuntimeError("13 is unlucky")
        return [keras.layers.Dense(params["units"])]


class Barren(LeakyDense):
    def get_module_type(self):
        return "Barren"

    def create_mutation(self, offspring_id, max_degree_of_mutation):
        raise RuntimeError("no children today")


class RawOps(LeakyDense):
    def get_module_type(self):
        return "RawOps"

    def create_module_layers(self):
        dense = keras.layers.Dense(self.units, dtype=self.dtype)
        return (
            lambda x: tf.concat([x, tf.nn.leaky_relu(dense(x), alpha=self.slope)], axis=-1),
            keras.layers.Lambda(lambda x: tf.cast(x, tf.float32) * 0.5),
            tf.identity,
        )
