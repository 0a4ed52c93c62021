"""An image network as a list of blocks, so that it can be cut into a frozen part and a tuned one."""

from functools import partial

from app.modules.layers import Tensor
from workers.published import convolutional, transformers, weights

CONVOLUTIONAL = {"efficientnet_b0": convolutional.efficientnet, "mobilenetv3_small": convolutional.mobilenet}


def blocks(name: str) -> tuple[list[partial[Tensor]], int]:
    """From standardised RGB to one vector, which the last gives; and what the sides must be multiples of."""
    config, own = weights.load(name)
    if name in CONVOLUTIONAL:
        return CONVOLUTIONAL[name](own), 16
    return transformers.dinov2(config, own), config["patch_size"]
