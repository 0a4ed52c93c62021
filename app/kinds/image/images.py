"""Images from a zip: with one folder for each class, or with a table of their names and targets."""

import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from app.datasets import archives, dependence
from app.datasets.formats import pictures
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, TEST, Array, Column, Data, Profile
from app.datasets.report import PREVIEW_ROWS, Report, blaming, shown_targets
from app.datasets.typed import Typed
from app.errors import Invalid, quoted
from app.kinds import array_uploads
from app.kinds.arrays import FOR_TABLES
from app.kinds.base import only_target, refuse
from app.kinds.image import image_folders, listings, pixels
from app.kinds.image.image_folders import Folders, Place
from app.kinds.image.listings import Listing
from app.kinds.image.stacking import Picture, Stack
from app.kinds.table.choices import Choices, Demands
from app.kinds.table.files import matching
from app.kinds.table.samples import Samples

FOLDERS_FOR_A_CLASS = 5
POSITION = re.compile(r"-?[0-9]{1,9}")


@dataclass(frozen=True)
class _Member(Picture):
    place: Place


def read(path: Path, options: Options, held_out: dict[int, Path]) -> tuple[Data, Report]:
    notes: list[str] = []
    with ExitStack() as stack:
        zips = {FREE: stack.enter_context(archives.open_named(path, options.encoding))}
        for role, further in held_out.items():
            with blaming(HELD_OUT_FILES[role]):
                zips[role] = stack.enter_context(archives.open_named(further, options.encoding))
        if listing := _listing(zips[FREE], options, notes):
            return _read_listed(zips, listing, options, notes)
        return _read_folders(zips, options, notes)


def _listing(archive: zipfile.ZipFile, options: Options, notes: list[str]) -> Listing | None:
    """Folders that can be classes come first, unless the options ask for what only a table has."""
    if not (tables := list(map(archives.legible, archives.table_names(archive)))):
        return None
    asked = options.task == "regression" or any(not POSITION.fullmatch(name) for name in options.target)
    if asked or not _has_class_folders(archive):
        return listings.find(archive, options)
    notes.append(
        f"The folders are the classes. To predict a column of {quoted(tables)}, set `target` to its name."
    )
    return None


def _has_class_folders(archive: zipfile.ZipFile) -> bool:
    try:
        places = image_folders.places(dict.fromkeys(map(_folders, pictures(archive))), None, [])
    except Invalid:
        return False
    return len({place.label for place in places.values()}) > 1


def _read_listed(
    zips: dict[int, zipfile.ZipFile], own: Listing, options: Options, notes: list[str]
) -> tuple[Data, Report]:
    names = {FREE: own.checked(zips[FREE], notes)}
    unnamed = options.model_copy(update={"ignore": [*options.ignore, own.column]})
    choices = Choices.of(own.grid, unnamed, Demands("image"), notes)
    samples = Samples(own.grid, options, choices, notes)
    for role in (role for role in zips if role != FREE):
        with blaming(HELD_OUT_FILES[role]):
            if not (listing := listings.find(zips[role], options)):
                raise Invalid("It needs a table that names its images, as `file` has.")
            names[role] = listing.checked(zips[role], notes)
            samples.add(role, matching.matched(listing.grid, list(own.grid.columns), choices.of_rows, []))
    kept = {role: list(compress(names[role], part.kept)) for role, part in samples.parts.items()}
    members = [Picture(zips[role], name) for role in kept for name in kept[role]]
    stack = Stack.of(members, len(kept.get(TEST, ())), options.image_size, notes)
    data = stack.onto(samples.data("image", stack.x))
    return data, Report(dropped_rows=samples.dropped, preview=_preview(members, data), notes=notes)


def _read_folders(
    zips: dict[int, zipfile.ZipFile], options: Options, notes: list[str]
) -> tuple[Data, Report]:
    refuse(options, (*FOR_TABLES, "weight"), "It applies to tables, and the file is a zip of images.")
    if options.task == "regression":
        raise Invalid(
            "Folders are classes. For regression, add a CSV file of the images' names and targets.", "task"
        )
    members = _members(zips[FREE], options, notes)
    for fixed in (role for role in zips if role != FREE):
        with blaming(HELD_OUT_FILES[fixed]):
            own = _members(zips[fixed], options, notes, fixed)
        members = [member for member in members if member.place.role != fixed] + own
    members.sort(key=lambda member: member.place.role == TEST)
    spelled = image_folders.spellings(member.place for member in members)
    labels, role = [spelled[each.place.label] for each in members], [each.place.role for each in members]
    stack = Stack.of(members, role.count(TEST), options.image_size, notes)
    rows = array_uploads.Rows(stack.x, {"label": np.array(labels)}, np.array(role))
    data = stack.onto(array_uploads.assemble("image", rows, options))
    report = Report(preview=_preview(members, data), notes=notes)
    return dependence.with_split(data, _ties(members, options), options), report


def _preview(members: Sequence[Picture], data: Data) -> list[dict[str, object]]:
    shown = range(0, len(members), max(1, len(members) // PREVIEW_ROWS))[:PREVIEW_ROWS]
    return [{"file": archives.legible(members[at].name)} | shown_targets(data, at) for at in shown]


def _ties(members: list[_Member], options: Options) -> dependence.Ties:
    """Many folders inside the classes are patients, say, whose images resemble each other."""
    own = [member for member in members if member.place.role == FREE]
    folders, groups = np.unique(["/".join(_folders(member.name)) for member in own], return_inverse=True)
    classes = len({member.place.label for member in own})
    if options.split or not FOLDERS_FOR_A_CLASS * classes <= len(folders) < len(own):
        return dependence.Ties()
    reason = f"Each folder inside a class stays in one split{dependence.TURN_OFF}"
    return dependence.Ties(Typed(Column(name="folder", type="category"), groups), reasons=[reason])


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
                yield pixels.scaled(profile, file, quoted(name))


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
    position = int(target) if target and POSITION.fullmatch(target) else None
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
