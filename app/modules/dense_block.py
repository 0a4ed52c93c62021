from app.evolution.genes import Params
from app.modules.base import MERGE_METHOD, Context, ModuleType
from app.modules.declaration import Gene
from app.modules.layers import Layer, Tensor, through
from app.modules.values import ACTIVATION, FLAG, RATE, WIDTH, one_of


class DenseBlock(ModuleType):
    """A dense layer with optional normalisation, dropout and a residual connection."""

    name = "DenseBlock"
    pointwise = True
    genes = {
        "merge_method": MERGE_METHOD,
        "units": Gene(WIDTH, {"min": 16, "max": 512, "step": 16, "log": True, "stddev": 0.25}),
        "activation": Gene(ACTIVATION, ["relu", "silu", "elu"]),
        "normalization": Gene(one_of("none", "batch", "layer"), ["none", "batch"]),
        "residual_flag": Gene(FLAG, 0.3),
        "dropout_rate": Gene(RATE, {"min": 0, "max": 0.5, "step": 0.05, "stddev": 0.1}),
    }

    def layers(self, params: Params) -> list[Layer]:
        from keras import layers

        stack = [layers.Dense(params["units"])]
        if params["normalization"] == "batch":
            stack.append(layers.BatchNormalization(momentum=0.9))
        elif params["normalization"] == "layer":
            stack.append(layers.LayerNormalization())
        stack.append(layers.Activation(params["activation"]))
        return [*stack, layers.Dropout(params["dropout_rate"])] if params["dropout_rate"] else stack

    def apply(self, x: Tensor, params: Params, context: Context) -> Tensor:
        from keras import layers

        y = through(x, self.layers(params))
        return layers.Add()([x, y]) if params["residual_flag"] and x.shape == y.shape else y
