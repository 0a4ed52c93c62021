"""The module types that ship with Neatwork."""

from contextlib import suppress
from pkgutil import resolve_name

from app.modules.base import ModuleType
from app.modules.conv2d_maxpool2d_dropout import Conv2DMaxPool2DDropout
from app.modules.conv_block import ConvBlock
from app.modules.dense_block import DenseBlock
from app.modules.dense_dropout import DenseDropout
from app.modules.layer_graph import LayerGraph

BUILT_IN: dict[str, type[ModuleType]] = {
    module_type.name: module_type
    for module_type in (
        DenseDropout,
        Conv2DMaxPool2DDropout,
        DenseBlock,
        ConvBlock,
        LayerGraph,
    )
}

for _name in ("conv1d_block:Conv1DBlock", "recurrent:Recurrent", "res_gated_graph_conv:ResGatedGraphConv"):
    with suppress(ModuleNotFoundError):
        _type = resolve_name(f"app.modules.{_name}")
        BUILT_IN[_type.name] = _type
