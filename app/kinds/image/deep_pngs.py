"""PNG files with 16 bits a channel, of which cameras and scanners often use only the lowest 10 or 12."""

from typing import IO

import numpy as np
from PIL import Image, ImageFile, ImageOps

from app.datasets.profile import Array

OPAQUE = 2**16 - 1
_LUMA = np.array([0.299, 0.587, 0.114], "float32")


def is_deep(image: ImageFile.ImageFile) -> bool:
    """It can be told only before the image is loaded."""
    return image.format == "PNG" and any(str(tile.args).endswith(";16B") for tile in image.tile)


def samples(file: IO[bytes], image: ImageFile.ImageFile) -> tuple[Array, Array | None]:
    """Upright: the one or three channels of colour, and the opacity if the file has it."""
    layout = str(image.tile[0].args).removesuffix(";16B")
    if layout == "I":
        return np.asarray(ImageOps.exif_transpose(image))[..., None], None
    if layout == "LA":
        values = _unpacked(file, "RGBA").view(">u2")
    else:
        values = _unpacked(file, f"{layout};16B").astype("uint16") << 8 | _unpacked(file, f"{layout};16L")
    return (values[..., :-1], values[..., -1:]) if layout.endswith("A") else (values, None)


def planes(file: IO[bytes], image: ImageFile.ImageFile, channels: int, white: int) -> list[Image.Image]:
    """From 0 to 255 at `white`. They are not rounded, so that no two levels become one."""
    colour, opacity = samples(file, image)
    values: Array = colour * np.float32(255 / white)
    if opacity is not None:
        values = 255 + (values - 255) * (opacity / np.float32(OPAQUE))
    if channels < values.shape[2]:
        values = values @ _LUMA[:, None]
    return [Image.fromarray(plane) for plane in np.moveaxis(values, 2, 0)]


def _unpacked(file: IO[bytes], raw_mode: str) -> Array:
    """Pillow keeps one byte of each sample unless the file is plain grey. The raw mode picks which."""
    with Image.open(file, formats=["PNG"]) as image:
        image.tile = [tile._replace(args=raw_mode) for tile in image.tile]
        return np.asarray(ImageOps.exif_transpose(image))
