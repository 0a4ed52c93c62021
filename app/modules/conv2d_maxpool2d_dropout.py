from app.evolution.genes import Params
from app.modules.base import DROPOUT_GENES, MERGE_METHOD, ModuleType, dropout
from app.modules.declaration import Gene
from app.modules.layers import Layer, window
from app.modules.values import ACTIVATION, FLAG, INITIALIZER, PADDING, WIDTH


class Conv2DMaxPool2DDropout(ModuleType):
    """A 2D convolution, then optional max pooling, then optional dropout."""

    name = "Conv2DMaxPool2DDropout"
    kinds = ("image",)
    genes = {
        "merge_method": MERGE_METHOD,
        "filters": Gene(WIDTH, {"min": 8, "max": 64, "step": 8, "stddev": 16}),
        "kernel_size": Gene(window(2), [1, 2, 3]),
        "strides": Gene(window(2), 1),
        "padding": Gene(PADDING, ["valid", "same"]),
        "activation": Gene(ACTIVATION, ["relu", "elu"]),
        "kernel_init": Gene(INITIALIZER, ["glorot_uniform", "he_normal"]),
        "bias_init": Gene(INITIALIZER, "zeros"),
        "max_pool_flag": Gene(FLAG, 0.5),
        "max_pool_size": Gene(window(2), 2),
        **DROPOUT_GENES,
    }

    def layers(self, params: Params) -> list[Layer]:
        from keras import layers

        convolution = layers.Conv2D(
            params["filters"],
            params["kernel_size"],
            strides=params["strides"],
            padding=params["padding"],
            activation=params["activation"],
            kernel_initializer=params["kernel_init"],
            bias_initializer=params["bias_init"],
        )
        pooling = [layers.MaxPooling2D(params["max_pool_size"])] if params["max_pool_flag"] else []
        return [convolution, *pooling, *dropout(params)]
