"""Images from a zip with one folder for each class."""

import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from app.datasets import archives, dependence, limits
from app.datasets.formats import pictures
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, TEST, Array, Column, Data, Profile, Typed
from app.datasets.report import PREVIEW_ROWS, Report, blaming
from app.errors import Invalid, TooLarge, quoted
from app.kinds import array_uploads
from app.kinds.array_inputs import MOST_CHANNELS
from app.kinds.base import only_target
from app.kinds.image import deep_pngs, image_folders
from app.kinds.image.image_folders import Folders, Place

LONGEST_SIDE = 64
FOLDERS_FOR_A_CLASS = 5
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP")


@dataclass(frozen=True)
class _Member:
    archive: zipfile.ZipFile
    name: str
    place: Place

    @property
    def subject(self) -> str:
        return quoted(archives.legible(self.name))


@dataclass(frozen=True)
class _Survey:
    sizes: list[tuple[int, int]]
    coloured: bool
    white_16_bit: int | None


def read(path: Path, options: Options, held_out: dict[int, Path]) -> tuple[Data, Report]:
    if options.task == "regression":
        raise Invalid("Folders are classes. For regression on images, send an .npz file.", "task")
    notes: list[str] = []
    with ExitStack() as stack:
        members = _members(stack.enter_context(archives.open_named(path, options.encoding)), options, notes)
        for fixed, further in held_out.items():
            with blaming(HELD_OUT_FILES[fixed]):
                archive = stack.enter_context(archives.open_named(further, options.encoding))
                own = _members(archive, options, notes, fixed)
            members = [member for member in members if member.place.role != fixed] + own
        members.sort(key=lambda member: member.place.role == TEST)
        limits.check("max_rows", len(members))
        survey = _survey([member for member in members if member.place.role != TEST])
        x = _pixels(members, _common_shape(survey, options.image_size, notes), survey.white_16_bit)
    spelled = image_folders.spellings(member.place for member in members)
    labels, role = [spelled[each.place.label] for each in members], [each.place.role for each in members]
    data = array_uploads.assemble(
        "image", array_uploads.Rows(x, {"label": np.array(labels)}, np.array(role)), options
    )
    data.profile.white, data.profile.white_16_bit = 255, survey.white_16_bit
    if survey.white_16_bit:
        notes.append(f"In the 16-bit images, {survey.white_16_bit:,} is white, as it will be in predictions.")
    shown = range(0, len(members), max(1, len(members) // PREVIEW_ROWS))[:PREVIEW_ROWS]
    preview: list[dict[str, object]] = [
        {"file": archives.legible(members[at].name), "label": labels[at]} for at in shown
    ]
    return dependence.with_split(data, _ties(members, options), options), Report(preview=preview, notes=notes)


def _ties(members: list[_Member], options: Options) -> dependence.Ties:
    """Many folders inside the classes are patients, say, whose images resemble each other."""
    own = [member for member in members if member.place.role == FREE]
    folders, groups = np.unique(["/".join(_folders(member.name)) for member in own], return_inverse=True)
    classes = len({member.place.label for member in own})
    if options.split or not FOLDERS_FOR_A_CLASS * classes <= len(folders) < len(own):
        return dependence.Ties()
    reason = f"Each folder inside a class stays in one split{dependence.TURN_OFF}"
    return dependence.Ties(Typed(Column(name="folder", type="category"), groups), reasons=[reason])


def decode(file: IO[bytes], shape: list[int], subject: str, white_16_bit: int | None = None) -> Array:
    """Upright, on white, and stretched to `shape`. Uploads and predictions both go through here."""
    height, width, channels = (*shape, 1)[:3]
    with _opened(file, subject) as opened:
        if white_16_bit and deep_pngs.is_deep(opened):
            return deep_pngs.pixels(file, opened, shape, white_16_bit)
        opened.draft(None, (2 * max(height, width),) * 2)
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype("uint8"))
        image = _on_white(image) if channels in (1, 3) else image
        image = image.convert(("L", "LA", "RGB", "RGBA")[channels - 1])
        return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)).reshape(shape)


def scaled(profile: Profile, file: IO[bytes], subject: str) -> Array:
    """An image file as a model takes it."""
    if profile.white is None or (*profile.shape, 1)[2] > MOST_CHANNELS:
        raise Invalid(
            f"{subject} is an image file, but the model learnt from arrays on a scale of their own."
        )
    pixels = decode(file, profile.shape, subject, profile.white_16_bit)
    return pixels if profile.white == 255 else (pixels * (profile.white / 255)).astype("float32")


def names_to_predict(path: Path, encoding: str | None) -> list[str]:
    """They are shown beside the answers, so each must be legible."""
    with archives.open_named(path, encoding) as archive:
        archives.check_legible(found := pictures(archive))
    return found


def zip_to_predict(path: Path, profile: Profile, encoding: str | None) -> Iterator[Array]:
    """In the order of `names_to_predict`."""
    if not (found := names_to_predict(path, encoding)):
        raise Invalid("The zip holds no PNG or JPEG files.")
    with archives.open_named(path, encoding) as archive:
        for name in found:
            with archive.open(name) as file:
                yield scaled(profile, file, quoted(name))


@contextmanager
def _opened(file: IO[bytes], subject: str) -> Iterator[ImageFile.ImageFile]:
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


def _on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _members(
    archive: zipfile.ZipFile, options: Options, notes: list[str], role: int | None = None
) -> list[_Member]:
    files, folders = archives.member_names(archive), {name: _folders(name) for name in pictures(archive)}
    if not folders:
        raise Invalid(
            f"The zip holds no images and no graph, but {quoted(files)}. It needs a folder of PNG or JPEG "
            "files for each class. A table must be the only CSV file in its zip."
        )
    target = only_target(options)
    position = int(target) if target and re.fullmatch(r"-?[0-9]{1,9}", target) else None
    places = image_folders.places(dict.fromkeys(folders.values()), position, notes if role is None else [])
    archives.check_legible(place.label for place in places.values())
    if role is not None:
        places = {path: replace(place, role=role) for path, place in places.items()}
    if unplaced := Counter("/".join(path) or "." for path in folders.values() if path not in places):
        notes.append(
            f"Left out, as images in no class ({unplaced.total():,}): those in {quoted(list(unplaced))}."
        )
    if others := [archives.legible(name) for name in files if name not in folders]:
        notes.append(
            f"Left out, as no PNG, JPEG, BMP, GIF or WebP image ({len(others):,}): {quoted(others)}."
        )
    return [_Member(archive, name, places[path]) for name, path in folders.items() if path in places]


def _folders(name: str) -> Folders:
    # macOS writes an accent apart from its letter.
    return archives.member_path(unicodedata.normalize("NFC", name)).parts[:-1]


def _survey(members: list[_Member]) -> _Survey:
    """One scale serves all 16-bit images, since their brightness may be what tells the classes apart."""
    if not members:
        raise Invalid("The zip holds no images to train on.")
    sizes, coloured, bits = [], False, 0
    for member in members:
        with member.archive.open(member.name) as file, _opened(file, member.subject) as image:
            # Looking for a PNG's EXIF data would decode it all.
            turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            sizes.append((image.width, image.height) if turned else (image.height, image.width))
            if deep_pngs.is_deep(image):
                values, _ = deep_pngs.samples(file, image)
                bits, coloured = max(bits, 8, int(values.max()).bit_length()), coloured or _differ(values)
            elif not coloured and Image.getmodebase(image.mode) != "L":
                image.draft(None, (2 * LONGEST_SIDE,) * 2)
                coloured = _differ(np.asarray(_on_white(image).convert("RGB")))
    return _Survey(sizes, coloured, 2**bits - 1 if bits else None)


def _differ(channels: Array) -> bool:
    return bool((channels[..., 1:] != channels[..., :1]).any())


def _common_shape(survey: _Survey, longest: int | None, notes: list[str]) -> list[int]:
    """The median size, made small enough to search on. Grey unless some image has colour."""
    median = np.median(survey.sizes, axis=0)
    scale = (longest or min(LONGEST_SIDE, median.max())) / median.max()
    height, width = (max(1, round(side * scale)) for side in median)
    if resized := sum(size != (height, width) for size in survey.sizes):
        notes.append(
            f"{resized:,} images were resized to {width} x {height} pixels; `image_size` changes that."
        )
    return [height, width, 3] if survey.coloured else [height, width]


def _pixels(members: list[_Member], shape: list[int], white_16_bit: int | None) -> Array:
    dtype = np.dtype("float32" if white_16_bit else "uint8")
    limits.check("max_unpacked_bytes", len(members) * int(np.prod(shape)) * dtype.itemsize)
    x = np.empty((len(members), *shape), dtype)
    for row, member in enumerate(members):
        with member.archive.open(member.name) as file:
            x[row] = decode(file, shape, member.subject, white_16_bit)
    return x
