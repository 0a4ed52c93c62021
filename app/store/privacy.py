"""Closing what an earlier release, or a restore from a backup, left open to the machine's other users.

The home and the storage folder may be a user's own, with other things in them. Only ours are touched.
"""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import structlog

from app.settings import settings
from app.store import ownership
from app.store.volume import FOLDERS
from neatwork.paths import make_private

SERVICE = re.compile(r"[0-9a-f]{12}")
log = structlog.get_logger(__name__)


def close_all(storage: Path | None) -> None:
    home = settings().home
    try:
        for name in ("api_key", "embedded.log"):
            make_private(home / name)
        _close_ours(home / "services", lambda entry: bool(SERVICE.fullmatch(entry.name)))
        for root in filter(None, (home / "cache", storage)):
            closed = {name for name in FOLDERS if _close_ours(root / name, _is_stored)}
            if root in (home / "cache", home / "storage") and root.is_dir() and _names(root) <= closed:
                make_private(root)
    except OSError as error:
        log.warning("files could not be made private", error=str(error))


def _names(folder: Path) -> set[str]:
    return {entry.name for entry in folder.iterdir()}


def _is_stored(entry: Path) -> bool:
    return ownership.is_our_folder(entry.name, _contents(entry))


def _contents(entry: Path) -> Iterator[str]:
    """Listed only if they are asked for. A file stands for itself."""
    yield from _names(entry) if entry.is_dir() else [entry.name]


def _close_ours(folder: Path, is_ours: Callable[[Path], bool]) -> bool:
    """Whether the folder itself is private now. It stays as it is if it holds anything else."""
    if not folder.is_dir():
        return False
    if not folder.stat().st_mode & 0o077:
        return True
    entries = list(folder.iterdir())
    for entry in (ours := list(filter(is_ours, entries))):
        for parent, folders, files in os.walk(entry):
            for path in (Path(parent, name) for name in folders + files):
                if not path.is_symlink():
                    make_private(path)
        make_private(entry)
    if ours == entries:
        make_private(folder)
    return ours == entries
