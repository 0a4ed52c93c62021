"""Opening zip and .npz files within the limits. Nothing is unpickled or extracted to disk."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.lib import format as npy

from app.datasets import limits
from app.datasets.profile import Array
from app.errors import Invalid, quoted

_STRAY = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin"}


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Damage that shows while a member is read inside the block is reported as `Invalid` too."""
    try:
        with zipfile.ZipFile(path) as archive:
            # zipfile never reads past a member's declared size, so the declared sizes can be trusted.
            limits.check("max_unpacked_bytes", sum(member.file_size for member in archive.infolist()))
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise Invalid("The archive is encrypted. Pack it again without a password.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Invalid(f"The archive is damaged, cut short or packed in an unknown way: {error}.") from error


def member_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def member_names(archive: zipfile.ZipFile) -> list[str]:
    """The files in sorted order, without those that macOS and Windows add."""
    return sorted(
        name
        for name in set(archive.namelist())
        if not name.endswith(("/", "\\"))
        and not any(part.startswith(".") or part.lower() in _STRAY for part in member_path(name).parts)
    )


def load_npz(path: Path) -> dict[str, Array]:
    with open_zip(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return {name.removesuffix(".npy"): _array(archive, name) for name in names}


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    subject = f"The array {quoted(name.removesuffix('.npy'))}"
    with archive.open(name) as file:
        try:
            first_version = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
                file
            )
            if dtype.hasobject:
                raise Invalid(
                    f"{subject} holds Python objects, which are never loaded. Save it with a plain type, "
                    "such as `y.astype(str)` or `x.astype('float32')`, and with rows of equal length."
                )
            # NumPy allocates what the header promises before it reads.
            if math.prod(shape) * max(dtype.itemsize, 1) > archive.getinfo(name).file_size:
                raise Invalid(f"{subject} is shorter than its shape {shape} says.")
            file.seek(0)
            return np.asarray(npy.read_array(file, allow_pickle=False))
        except ValueError as error:
            raise Invalid(f"{subject} cannot be read: {error}.") from error
