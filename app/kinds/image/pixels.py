"""From an image file to its pixels. Uploads and predictions both go through here."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from app.datasets import limits
from app.datasets.profile import Array, Profile
from app.errors import Invalid, Problem, TooLarge
from app.kinds.array_inputs import MOST_CHANNELS
from app.kinds.image import deep_pngs

BYTES_FOR_A_PIXEL = 24
BYTES_FOR_A_DEEP_PIXEL = 64
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP")


def decode(
    file: IO[bytes], shape: list[int], subject: str, white_16_bit: int | None, *, padded: bool
) -> Array:
    """Upright, on white, and of this `shape`."""
    height, width, channels = (*shape, 1)[:3]
    with opened(file, subject) as original:
        if white_16_bit and deep_pngs.is_deep(original):
            planes = deep_pngs.planes(file, original, channels, white_16_bit)
            values = np.dstack([_resized(each, width, height, padded) for each in planes])
            return np.broadcast_to(values, (height, width, channels)).reshape(shape)
        original.draft(None, (2 * max(height, width),) * 2)
        image = ImageOps.exif_transpose(original)
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype("uint8"))
        image = on_white(image) if channels in (1, 3) else image
        image = image.convert(("L", "LA", "RGB", "RGBA")[channels - 1])
        return _resized(image, width, height, padded).reshape(shape)


def _resized(image: Image.Image, width: int, height: int, padded: bool) -> Array:
    """`ImageOps.pad` fails on a strip that would get thinner than a pixel."""
    if padded and min(image.size) * min(width / image.width, height / image.height) >= 1:
        return np.asarray(ImageOps.pad(image, (width, height), Image.Resampling.BILINEAR))
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))


def scaled(profile: Profile, file: IO[bytes], subject: str) -> Array:
    """As a model takes it."""
    if profile.white is None or (*profile.shape, 1)[2] > MOST_CHANNELS:
        raise Invalid(
            f"{subject} is an image file, but the model learnt from arrays on a scale of their own."
        )
    values = decode(file, profile.shape, subject, profile.white_16_bit, padded=profile.padded)
    return values if profile.white == 255 else (values * (profile.white / 255)).astype("float32")


@contextmanager
def opened(file: IO[bytes], subject: str) -> Iterator[ImageFile.ImageFile]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            limits.check("max_image_pixels", image.width * image.height, subject)
            each = BYTES_FOR_A_DEEP_PIXEL if deep_pngs.is_deep(image) else BYTES_FOR_A_PIXEL
            width, height = image.size
            limits.check_memory(
                each * width * height, f"an image of {width:,} x {height:,} pixels ({subject})"
            )
            yield image
    except Image.DecompressionBombError as error:
        raise TooLarge(f"{subject} has too many pixels to be opened safely.") from error
    except UnidentifiedImageError as error:
        raise Invalid(f"{subject} is not a PNG or JPEG image.") from error
    except (Problem, MemoryError):
        raise
    except Exception as error:  # Pillow's parsers raise whatever the damage leads them to.
        raise Invalid(f"{subject} is a damaged image: {str(error) or 'a part is missing'}.") from error


def on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
