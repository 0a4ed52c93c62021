from app.evolution.genes import Params
from app.modules.base import MERGE_METHOD, Context, ModuleType, Shape
from app.modules.conv_block import pooled_downsampling
from app.modules.declaration import Gene
from app.modules.layers import Layer, Tensor, through
from app.modules.values import ACTIVATION, FLAG, RATE, WIDTH, WINDOW, whole

FEWEST_POOLED_STEPS = 2


class Conv1DBlock(ModuleType):
    """Batch-normalised convolutions along time, optionally pooled and residual."""

    name = "Conv1DBlock"
    kinds = ("sequence",)
    genes = {
        "merge_method": MERGE_METHOD,
        "filters": Gene(WIDTH, {"min": 16, "max": 128, "step": 16, "log": True, "stddev": 0.2}),
        "kernel_size": Gene(WINDOW, {"min": 3, "max": 15, "step": 1, "stddev": 3}),
        "depth": Gene(whole(1, 4), [1, 2]),
        "activation": Gene(ACTIVATION, ["relu", "silu"]),
        "pool_size": Gene(WINDOW, [1, 2, 4]),
        "residual_flag": Gene(FLAG, 0.5),
        "dropout_rate": Gene(RATE, {"min": 0, "max": 0.3, "step": 0.05, "stddev": 0.1}),
    }

    def apply(self, x: Tensor, params: Params, context: Context) -> Tensor:
        from keras import layers

        first, *rest = self._unit(params)
        x = through(shortened(first(x), params["pool_size"], layers.MaxPooling1D), rest)
        for _ in range(params["depth"] - 1):
            y = through(x, self._unit(params))
            x = layers.Add()([x, y]) if params["residual_flag"] else y
        return layers.Dropout(params["dropout_rate"])(x) if params["dropout_rate"] else x

    def downsample(self, params: Params, shape: Shape, target: Shape) -> list[Layer]:
        return pooled_downsampling(shape, target)

    @staticmethod
    def _unit(params: Params) -> list[Layer]:
        from keras import layers

        return [
            layers.Conv1D(params["filters"], params["kernel_size"], padding="same", use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.Activation(params["activation"]),
        ]


def shortened(x: Tensor, pool_size: int, pooling: Layer) -> Tensor:
    """Padded, so that the last steps, which a forecast needs most, are never cut off."""
    size = min(pool_size, x.shape[1] // FEWEST_POOLED_STEPS)
    return pooling(size, padding="same")(x) if size > 1 else x
