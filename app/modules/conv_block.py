from app.evolution.genes import Params
from app.modules.base import MERGE_METHOD, Context, ModuleType, Shape
from app.modules.declaration import Gene
from app.modules.layers import Layer, Tensor, through
from app.modules.values import ACTIVATION, FLAG, RATE, WIDTH, WINDOW, whole

SMALLEST_POOLED_SIDE = 4


class ConvBlock(ModuleType):
    """Batch-normalised 2D convolutions, optionally pooled, separable and residual."""

    name = "ConvBlock"
    kinds = ("image",)
    genes = {
        "merge_method": MERGE_METHOD,
        "filters": Gene(WIDTH, {"min": 16, "max": 192, "step": 16, "log": True, "stddev": 0.2}),
        "kernel_size": Gene(WINDOW, 3),
        "depth": Gene(whole(1, 4), [1, 2]),
        "activation": Gene(ACTIVATION, ["relu", "silu"]),
        "pool_flag": Gene(FLAG, 0.8),
        "separable_flag": Gene(FLAG, 0.1),
        "residual_flag": Gene(FLAG, 0.5),
        "dropout_rate": Gene(RATE, {"min": 0, "max": 0.3, "step": 0.05, "stddev": 0.1}),
    }

    def apply(self, x: Tensor, params: Params, context: Context) -> Tensor:
        from keras import layers

        first, *rest = self._unit(params, separable=False)
        x = first(x)
        # Pooling straight after the convolution quarters the cost of all that follows it.
        if params["pool_flag"] and min(x.shape[1:3]) >= SMALLEST_POOLED_SIDE:
            x = layers.MaxPooling2D(2)(x)
        x = through(x, rest)
        for _ in range(params["depth"] - 1):
            y = through(x, self._unit(params, params["separable_flag"]))
            x = layers.Add()([x, y]) if params["residual_flag"] else y
        return layers.Dropout(params["dropout_rate"])(x) if params["dropout_rate"] else x

    def downsample(self, params: Params, shape: Shape, target: Shape) -> list[Layer]:
        return pooled_downsampling(shape, target)

    @staticmethod
    def _unit(params: Params, separable: bool) -> list[Layer]:
        from keras import layers

        convolution = layers.SeparableConv2D if separable else layers.Conv2D
        return [
            convolution(params["filters"], params["kernel_size"], padding="same", use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.Activation(params["activation"]),
        ]


def pooled_downsampling(shape: Shape, target: Shape) -> list[Layer]:
    """Far cheaper than one convolution whose kernel spans the whole difference in size."""
    from keras import layers

    sides = list(zip(shape[:-1], target[:-1], strict=True))
    strides = [side // goal for side, goal in sides]
    window = [side - (goal - 1) * stride for (side, goal), stride in zip(sides, strides, strict=True)]
    pooling = (layers.AveragePooling1D, layers.AveragePooling2D)
    stack = [pooling[len(sides) - 1](window, strides)] if shape[:-1] != target[:-1] else []
    return stack if shape[-1] == target[-1] else [*stack, layers.Dense(target[-1])]
