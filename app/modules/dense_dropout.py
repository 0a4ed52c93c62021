from app.evolution.genes import Params
from app.modules.base import DROPOUT_GENES, MERGE_METHOD, ModuleType, dropout
from app.modules.declaration import Gene
from app.modules.layers import Layer
from app.modules.values import ACTIVATION, INITIALIZER, WIDTH


class DenseDropout(ModuleType):
    """A dense layer, then optional dropout."""

    name = "DenseDropout"
    pointwise = True
    genes = {
        "merge_method": MERGE_METHOD,
        "units": Gene(WIDTH, {"min": 16, "max": 256, "step": 8, "stddev": 32}),
        "activation": Gene(ACTIVATION, ["relu", "elu", "silu", "tanh"]),
        "kernel_init": Gene(INITIALIZER, ["glorot_uniform", "he_normal"]),
        "bias_init": Gene(INITIALIZER, "zeros"),
        **DROPOUT_GENES,
    }

    def layers(self, params: Params) -> list[Layer]:
        from keras import layers

        dense = layers.Dense(
            params["units"],
            activation=params["activation"],
            kernel_initializer=params["kernel_init"],
            bias_initializer=params["bias_init"],
        )
        return [dense, *dropout(params)]
