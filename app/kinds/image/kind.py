"""Images, from an .npz file or a zip."""

import base64
import io
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL.Image import fromarray

from app.datasets import limits, scratch
from app.datasets.formats import PICTURE_SUFFIXES
from app.datasets.options import Options
from app.datasets.profile import Array, Data, Profile
from app.datasets.report import Report
from app.errors import Invalid
from app.evolution.genes import Params
from app.kinds.arrays import ArrayKind, shape_of_x
from app.kinds.base import File, PredictionForm
from app.kinds.image import designs, images, pixels
from app.kinds.preset import Means, Preset

NARROWEST = 8


class Image(ArrayKind):
    name = "image"
    formats = ("npz", "zip")
    pipeline_name = "app.kinds.image.pipeline:ImagePipeline"
    sample_shape = (16, 16, 4)
    dimensions = (3, 4)
    shapes = "(N, H, W) or (N, H, W, C)"

    def claims(self, file: File) -> bool:
        return file.format == "zip" or looks_like_images(shape_of_x(file))

    def read(self, file: File, options: Options, held_out: dict[int, File]) -> tuple[Data, Report]:
        if file.format == "npz":
            data, report = super().read(file, options, held_out)
            data.profile.white = _white(data.arrays["x"][: data.profile.rows - data.profile.test_rows])
            return data, report
        return images.read(file.path, options, {role: each.path for role, each in held_out.items()})

    def is_doubtful(self, x: Array) -> bool:
        return x.ndim == 3 and x.dtype != "uint8"

    def check_size(self, x: Array) -> None:
        limits.check("max_image_pixels", x.shape[1] * x.shape[2], "Each image")
        super().check_size(x)

    def stored_type(self, x: Array) -> str:
        return "uint8" if all(map(_are_bytes, scratch.pieces(x))) else super().stored_type(x)

    def as_input(self, x: Array, subject: str) -> Array:
        return x.astype("uint8", copy=False) if _are_bytes(x) else super().as_input(x, subject)

    def preset(self, profile: Profile) -> Preset:
        return designs.preset(profile)

    def probes(self, profile: Profile, means: Means) -> dict[str, Params]:
        return designs.probes(profile, means)

    def parse_one(self, profile: Profile, item: Any, field: str) -> Array:
        if not isinstance(item, str):
            return super().parse_one(profile, item, field)
        try:
            content = base64.b64decode("".join(item.rpartition("base64,")[2].split()), validate=True)
        except ValueError:
            raise Invalid("An image is a PNG or JPEG file in base64, or lists of pixels.", field) from None
        return pixels.scaled(profile, io.BytesIO(content), field)

    def inputs_from(self, file: File, profile: Profile, options: Options) -> list[Any]:
        if file.format == "picture":
            with file.path.open("rb") as picture:
                return [_as_input(profile, pixels.scaled(profile, picture, "It"))]
        if file.format == "zip":
            return [
                _as_input(profile, x) for x in images.zip_to_predict(file.path, profile, options.encoding)
            ]
        return super().inputs_from(file, profile, options)

    def form(self, profile: Profile) -> PredictionForm:
        return super().form(profile) if profile.white is None else PredictionForm(widget="picture")

    def files_to_predict(self, folder: Path, files: Iterable[Path]) -> list[Path]:
        return [file for file in files if file.name.lower().endswith(PICTURE_SUFFIXES)]

    def members(self, path: Path, options: Options) -> list[str]:
        return images.names_to_predict(path, options.encoding) if zipfile.is_zipfile(path) else []

    def network_shape(self, profile: Profile) -> list[int]:
        return designs.network_shape(profile)


def _as_input(profile: Profile, x: Array) -> Any:
    """A photo's pixels take several times as long as JSON."""
    if profile.shrink == 1 or x.dtype != "uint8":
        return x.tolist()
    fromarray(x).save(content := io.BytesIO(), "PNG", compress_level=1)
    return base64.b64encode(content.getvalue()).decode()


def looks_like_images(shape: tuple[int, ...]) -> bool:
    """Many steps of a few values each are more likely sequences."""
    return len(shape) > 3 or (len(shape) == 3 and shape[2] >= min(NARROWEST, shape[1]))


def _white(x: Array) -> float | None:
    """PNG and JPEG inputs can be put on the arrays' scale only if it is a usual one."""
    least, greatest = scratch.extremes(x)
    if least.min() < 0:
        return None
    brightest = greatest.max()
    return 1 if brightest <= 1 else 255 if 127 < brightest <= 255 else None


KIND = Image()


def _are_bytes(x: Array) -> bool:
    return bool(x.dtype.kind in "iu" and x.min() >= 0 and x.max() <= 255)
