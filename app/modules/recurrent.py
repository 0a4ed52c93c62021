from app.evolution.genes import Params
from app.modules.base import MERGE_METHOD, Context, ModuleType, Shape
from app.modules.conv1d_block import shortened
from app.modules.conv_block import pooled_downsampling
from app.modules.declaration import Gene
from app.modules.layers import Layer, Tensor
from app.modules.values import FLAG, RATE, WIDTH, WINDOW, one_of


class Recurrent(ModuleType):
    """An LSTM or a GRU that gives an output at every step, optionally after averaging neighbouring steps."""

    name = "Recurrent"
    kinds = ("sequence",)
    genes = {
        "merge_method": MERGE_METHOD,
        "cell": Gene(one_of("LSTM", "GRU"), ["LSTM", "GRU"]),
        "units": Gene(WIDTH, {"min": 16, "max": 128, "step": 16, "log": True, "stddev": 0.2}),
        "pool_size": Gene(WINDOW, [1, 2, 4]),
        "bidirectional_flag": Gene(FLAG, 0.25),
        "dropout_rate": Gene(RATE, {"min": 0, "max": 0.3, "step": 0.05, "stddev": 0.1}),
    }

    def apply(self, x: Tensor, params: Params, context: Context) -> Tensor:
        from keras import layers

        # cuDNN's kernels would tie an exported model to a GPU.
        recurrent = getattr(layers, params["cell"])(params["units"], return_sequences=True, use_cudnn=False)
        x = shortened(x, params["pool_size"], layers.AveragePooling1D)
        x = (layers.Bidirectional(recurrent) if params["bidirectional_flag"] else recurrent)(x)
        return layers.Dropout(params["dropout_rate"])(x) if params["dropout_rate"] else x

    def downsample(self, params: Params, shape: Shape, target: Shape) -> list[Layer]:
        return pooled_downsampling(shape, target)
