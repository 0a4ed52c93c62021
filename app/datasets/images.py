"""Images from a zip with one folder for each class."""

import unicodedata
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from app.datasets import archives, arrays, limits
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, TEST, VALIDATION, Array, Data, Profile
from app.datasets.report import PREVIEW_ROWS, Report, blaming
from app.errors import Invalid, TooLarge, quoted

LONGEST_SIDE = 64
SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp")
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP")
_ROLES = {
    **dict.fromkeys(("train", "training"), FREE),
    **dict.fromkeys(("val", "valid", "validation"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}
_UTF8_NAME = 0x800


@dataclass(frozen=True)
class _Member:
    archive: zipfile.ZipFile
    name: str
    label: str
    role: int


def read(path: Path, options: Options, held_out: dict[int, Path]) -> tuple[Data, Report]:
    if options.task == "regression":
        raise Invalid("Folders are classes. For regression on images, send an .npz file.", "task")
    notes: list[str] = []
    with ExitStack() as stack:
        members = _members(stack.enter_context(archives.open_zip(path)), notes)
        for fixed, further in held_out.items():
            with blaming(HELD_OUT_FILES[fixed]):
                own = _members(stack.enter_context(archives.open_zip(further)), notes, fixed)
            members = [member for member in members if member.role != fixed] + own
        members.sort(key=lambda member: member.role == TEST)
        limits.check("max_rows", len(members))
        shape = _common_shape(
            [member for member in members if member.role != TEST], options.image_size, notes
        )
        limits.check("max_unpacked_bytes", len(members) * int(np.prod(shape)))
        x = np.empty((len(members), *shape), "uint8")
        for row, member in enumerate(members):
            with member.archive.open(member.name) as file:
                x[row] = decode(file, shape, quoted(member.name))
    labels, role = (np.array([getattr(member, name) for member in members]) for name in ("label", "role"))
    data = arrays.assemble("image", x, labels, role, options, "label")
    data.profile.white = 255
    shown = members[:: max(1, len(members) // PREVIEW_ROWS)][:PREVIEW_ROWS]
    return data, Report(preview=[{"file": each.name, "label": each.label} for each in shown], notes=notes)


def decode(file: IO[bytes], shape: list[int], subject: str) -> Array:
    """Upright, on white, and stretched to `shape`. Uploads and predictions both go through here."""
    height, width, channels = (*shape, 1)[:3]
    with _opened(file, subject) as opened:
        opened.draft(None, (2 * max(height, width),) * 2)
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype("uint8"))
        if channels in (1, 3) and image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert(("L", "LA", "RGB", "RGBA")[channels - 1])
        return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)).reshape(shape)


def scaled(profile: Profile, file: IO[bytes], subject: str) -> Array:
    """An image file as a model takes it."""
    if profile.white is None or (*profile.shape, 1)[2] > arrays.MOST_CHANNELS:
        raise Invalid(
            f"{subject} is an image file, but the model learnt from arrays on a scale of their own."
        )
    pixels = decode(file, profile.shape, subject)
    return pixels if profile.white == 255 else (pixels * (profile.white / 255)).astype("float32")


def names(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archives.member_names(archive) if name.lower().endswith(SUFFIXES)]


@contextmanager
def _opened(file: IO[bytes], subject: str) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            limits.check("max_image_pixels", image.width * image.height, subject)
            yield image
    except Image.DecompressionBombError as error:
        raise TooLarge(f"{subject} has too many pixels to be opened safely.") from error
    except UnidentifiedImageError as error:
        raise Invalid(f"{subject} is not a PNG or JPEG image.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise Invalid(f"{subject} is a damaged image: {error}.") from error


def _members(archive: zipfile.ZipFile, notes: list[str], role: int | None = None) -> list[_Member]:
    files = archives.member_names(archive)
    folders = {name: _folders(archive, name) for name in names(archive)}
    if not folders:
        raise Invalid(
            f"The zip holds no images and no graph, but {quoted(files)}. It needs a folder of PNG or JPEG "
            "files for each class. A table must be the only CSV file in its zip."
        )
    while len({each[0] for each in folders.values() if each}) == 1 and any(map(_nested, folders.values())):
        folders = {name: each[1:] for name, each in folders.items()}
    divided = all(each[0].lower() in _ROLES for each in folders.values() if each)
    divided = divided and any(map(_nested, folders.values()))
    members = [
        _Member(archive, name, each[divided], role or (_ROLES[each[0].lower()] if divided else FREE))
        for name, each in folders.items()
        if len(each) > divided
    ]
    if not members:
        raise Invalid("The images are not in folders. The zip needs one folder for each class.")
    if skipped := sorted(set(files) - {member.name for member in members}):
        notes.append(f"Left out, as no image or in no class's folder ({len(skipped):,}): {quoted(skipped)}.")
    return members


def _nested(folders: list[str]) -> bool:
    return len(folders) > 1


def _folders(archive: zipfile.ZipFile, name: str) -> list[str]:
    # macOS writes names in decomposed UTF-8 without setting the flag that says so.
    if not archive.getinfo(name).flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return list(archives.member_path(unicodedata.normalize("NFC", name)).parts[:-1])


def _common_shape(members: list[_Member], longest: int | None, notes: list[str]) -> list[int]:
    """The median size, made small enough to search on. Grey unless some image has colour."""
    if not members:
        raise Invalid("The zip holds no images to train on.")
    sizes, coloured = [], False
    for member in members:
        with member.archive.open(member.name) as file, _opened(file, quoted(member.name)) as image:
            # Looking for a PNG's EXIF data would decode it all.
            turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            sizes.append(image.size if turned else image.size[::-1])
            coloured |= Image.getmodebase(image.mode) != "L"
    median = np.median(sizes, axis=0)
    scale = (longest or min(LONGEST_SIDE, median.max())) / median.max()
    height, width = (max(1, round(side * scale)) for side in median)
    if resized := sum(size != (height, width) for size in sizes):
        notes.append(
            f"{resized:,} images were resized to {width} x {height} pixels; `image_size` changes that."
        )
    return [height, width, 3] if coloured else [height, width]
