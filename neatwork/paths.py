"""A caller's files and folders, and keeping ours private."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from neatwork.errors import InvalidInput

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700


def make_private(path: Path) -> None:
    """If it exists, leave it to its owner alone."""
    with suppress(FileNotFoundError):
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o7700)


def create_private(path: Path) -> None:
    """An empty file, unless there is one. That one is not opened: closing it would drop SQLite's locks."""
    with suppress(FileExistsError):
        path.touch(PRIVATE_FILE, exist_ok=False)


def check_readable(path: Path) -> None:
    if not (path.is_file() or path.is_dir()) or not os.access(path, os.R_OK):
        raise InvalidInput("There is no such file or folder that can be read.", str(path))


@contextmanager
def as_file(path: Path) -> Iterator[Path]:
    """A file as it is, and a folder as a zip."""
    if not path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="neatwork-") as scratch:
        packed = Path(scratch, f"{path.resolve().name}.zip")
        with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
            for member in visible_files(path):
                archive.write(member, member.relative_to(path))
            if not archive.namelist():
                raise InvalidInput("The folder holds no files.", str(path))
        yield packed


def visible_files(folder: Path) -> Iterator[Path]:
    """Sorted, so that the same folder gives the same splits. Links are followed, but not in circles."""
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not any(entry.samefile(above) for above in entry.absolute().parents):
            yield from visible_files(entry)
