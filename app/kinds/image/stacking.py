"""A zip's images as arrays of one shape."""

import math
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import ExifTags, Image

from app.datasets import archives, limits, scratch
from app.datasets.profile import FULL_SIZE, Array, Data
from app.errors import Invalid, quoted
from app.kinds.image import deep_pngs, pixels
from app.settings import settings

LONGEST_SIDE = 64
"""For networks that learn from scratch."""
MOST_SHRINK = 4


@dataclass(frozen=True)
class Picture:
    archive: zipfile.ZipFile
    name: str

    @property
    def subject(self) -> str:
        return quoted(archives.legible(self.name))

    def decoded(self, shape: list[int], white_16_bit: int | None) -> Array:
        with self.archive.open(self.name) as file:
            return pixels.decode(file, shape, self.subject, white_16_bit, padded=True)


@dataclass(frozen=True)
class _Survey:
    sizes: list[tuple[int, int]]
    coloured: bool
    white_16_bit: int | None

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype("float32" if self.white_16_bit else "uint8")


@dataclass(frozen=True)
class Stack:
    x: Array
    full_size: Array
    white_16_bit: int | None

    @classmethod
    def of(cls, pictures: Sequence[Picture], tested: int, longest: int | None, notes: list[str]) -> Self:
        """The last so many are `tested`, and have no say in the shape."""
        limits.check("max_rows", len(pictures))
        survey = _survey(pictures[: len(pictures) - tested])
        small, shrink = _common_shape(survey, longest, len(pictures))
        shape = [small[0] * shrink, small[1] * shrink, *small[2:]]
        limits.check("max_unpacked_bytes", len(pictures) * math.prod(shape) * survey.dtype.itemsize)
        decoded = (each.decoded(shape, survey.white_16_bit) for each in pictures)
        x = full_size = scratch.joined(each[None].astype(survey.dtype) for each in decoded)
        if shrink > 1:
            x = scratch.joined(_shrunk(each, shrink)[None] for piece in scratch.pieces(x) for each in piece)
        notes += _notes(survey, shape)
        return cls(x, full_size, survey.white_16_bit)

    def onto(self, data: Data) -> Data:
        """`data` holds `x`."""
        shape, shrink = list(self.full_size.shape[1:]), self.full_size.shape[1] // self.x.shape[1]
        own = {
            "shape": shape,
            "shrink": shrink,
            "padded": True,
            "white": 255,
            "white_16_bit": self.white_16_bit,
        }
        arrays = {FULL_SIZE: self.full_size} if shrink > 1 else {}
        return Data(data.profile.model_copy(update=own), data.arrays | arrays)


def _shrunk(image: Array, factor: int) -> Array:
    sums = sum(
        image[row::factor, column::factor].astype("float32") for row, column in np.ndindex(factor, factor)
    )
    means: Array = np.asarray(sums) / factor**2
    return means.round().astype("uint8") if image.dtype == "uint8" else means


def _survey(pictures: Sequence[Picture]) -> _Survey:
    """One scale serves all 16-bit images, since their brightness may be what tells the classes apart."""
    if not pictures:
        raise Invalid("The zip holds no images to train on.")
    sizes, coloured, bits = [], False, 0
    for picture in pictures:
        with picture.archive.open(picture.name) as file, pixels.opened(file, picture.subject) as image:
            # Looking for a PNG's EXIF data would decode it all.
            turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            sizes.append((image.width, image.height) if turned else (image.height, image.width))
            if deep_pngs.is_deep(image):
                values, _ = deep_pngs.samples(file, image)
                bits, coloured = max(bits, 8, int(values.max()).bit_length()), coloured or _differ(values)
            elif not coloured and Image.getmodebase(image.mode) != "L":
                image.draft(None, (2 * LONGEST_SIDE,) * 2)
                coloured = _differ(np.asarray(pixels.on_white(image).convert("RGB")))
    return _Survey(sizes, coloured, 2**bits - 1 if bits else None)


def _differ(channels: Array) -> bool:
    return bool((channels[..., 1:] != channels[..., :1]).any())


def _common_shape(survey: _Survey, longest: int | None, rows: int) -> tuple[list[int], int]:
    """The median size, made small enough to search on; and how many times larger the images are kept too.

    They are grey unless some image has colour.
    """
    median = np.median(survey.sizes, axis=0)
    scale = (longest or min(LONGEST_SIDE, median.max())) / median.max()
    shape = [*(max(1, round(side * scale)) for side in median), *[3] * survey.coloured]
    room = settings().max_unpacked_bytes // (2 * rows * math.prod(shape) * survey.dtype.itemsize)
    return shape, 1 if longest else max(1, min(math.ceil(1 / scale), MOST_SHRINK, math.isqrt(room)))


def _notes(survey: _Survey, shape: list[int]) -> list[str]:
    notes, (height, width) = [], shape[:2]
    if resized := sum(size != (height, width) for size in survey.sizes):
        notes.append(
            f"{resized:,} images were resized to fit {width} x {height} pixels; `image_size` changes that."
        )
    if survey.white_16_bit:
        notes.append(f"In the 16-bit images, {survey.white_16_bit:,} is white, as it will be in predictions.")
    return notes
