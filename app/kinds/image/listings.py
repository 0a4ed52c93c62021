"""A table inside a zip that names its images, and gives their targets."""

import shutil
import tempfile
import unicodedata
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.datasets import archives
from app.datasets.formats import pictures
from app.datasets.options import Options
from app.datasets.report import blaming
from app.errors import Invalid, quoted
from app.kinds.table.files import delimited
from app.kinds.table.values.cells import Grid


@dataclass(frozen=True)
class Listing:
    name: str
    grid: Grid
    column: str
    """That names the images."""
    members: list[str | None]
    """Each row's image, if the zip has it."""

    def checked(self, archive: zipfile.ZipFile, notes: list[str]) -> list[str]:
        cells, members = self.grid.cells(self.column), list(filter(None, self.members))
        if None in self.members:
            place = cells.place(self.members.index(None))
            raise Invalid(
                f"In {quoted(self.name)}: {place} is the name of no image in the zip, or of several."
            )
        if unlisted := sorted(set(pictures(archive)) - set(members)):
            shown = quoted(list(map(archives.legible, unlisted)))
            notes.append(f"Left out, as {quoted(self.name)} does not name them ({len(unlisted):,}): {shown}.")
        return members


def find(archive: zipfile.ZipFile, options: Options) -> Listing | None:
    """Of the zip's tables and their columns, those that name the most images."""
    known, found = _spellings(pictures(archive)), []
    for name in archives.table_names(archive) if known else ():
        grid = _grid(archive, name, options)
        for column in grid.columns if len(grid.columns) > 1 else ():
            distinct, codes = grid.cells(column).coded
            members = np.array([known.get(_plain(text)) for text in distinct], object)[codes].tolist()
            found.append(Listing(archives.legible(name), grid, column, members))
    best = max(found, key=_named, default=None)
    return best if best and _named(best) > len(best.members) / 2 else None


def _named(listing: Listing) -> int:
    return len(set(listing.members) - {None})


def _grid(archive: zipfile.ZipFile, name: str, options: Options) -> Grid:
    with tempfile.TemporaryDirectory(prefix="neatwork-") as folder, blaming(archives.legible(name)):
        with archive.open(name) as source, (copy := Path(folder, "table")).open("wb") as target:
            shutil.copyfileobj(source, target)
        return delimited.read(copy, options, None)


def _spellings(members: list[str]) -> dict[str, str]:
    """An image goes by any end of its path that no other has, with or without the suffix."""
    ends = {member: _ends(member) for member in members}
    counts = Counter(end for own in ends.values() for end in own)
    return {end: member for member, own in ends.items() for end in own if counts[end] == 1}


def _ends(member: str) -> set[str]:
    path = archives.member_path(_plain(member))
    wholes = path, path.with_suffix("")
    return {"/".join(whole.parts[at:]) for whole in wholes for at in range(len(path.parts))}


def _plain(name: str) -> str:
    return str(archives.member_path(unicodedata.normalize("NFC", name)))
