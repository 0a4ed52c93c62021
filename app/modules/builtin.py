"""The module types that ship with Neatwork."""

from app.modules.base import ModuleType
from app.modules.conv1d_block import Conv1DBlock
from app.modules.conv2d_maxpool2d_dropout import Conv2DMaxPool2DDropout
from app.modules.conv_block import ConvBlock
from app.modules.dense_block import DenseBlock
from app.modules.dense_dropout import DenseDropout
from app.modules.forest import Forest
from app.modules.layer_graph import LayerGraph
from app.modules.probes import PROBES
from app.modules.recurrent import Recurrent
from app.modules.res_gated_graph_conv import ResGatedGraphConv

BUILT_IN: dict[str, type[ModuleType]] = {
    module_type.name: module_type
    for module_type in (
        DenseDropout,
        Conv2DMaxPool2DDropout,
        DenseBlock,
        ConvBlock,
        Conv1DBlock,
        Recurrent,
        ResGatedGraphConv,
        LayerGraph,
        Forest,
    )
}
BUILT_IN |= PROBES
WHOLE_MODELS = frozenset(name for name, module_type in BUILT_IN.items() if module_type.whole_model)
