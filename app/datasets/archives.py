"""Opening archives within the limits. Nothing is unpickled, and no member's name becomes a path."""

import codecs
import errno
import gzip
import lzma
import math
import sys
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from numpy.lib import format as npy

from app.datasets import limits
from app.datasets.profile import Array
from app.datasets.scratch import PIECE_BYTES, Place, Scratch, pieces
from app.errors import Invalid, quoted

BYTES_FOR_A_MEMBER = 2000
"""Its entry in the zip, and what a reader notes about its name."""
GZIP = b"\x1f\x8b"
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, UnicodeError)
# A .npy file's header is a Python literal, and NumPy passes on what Python's parser raises.
_BAD_HEADER = (ValueError, TypeError, SyntaxError, OverflowError, RecursionError, tokenize.TokenError)
_STRAY = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin"}
_LENIENT_UTF8 = codecs.CodecInfo(
    codecs.utf_8_encode,
    lambda data, errors="strict": codecs.utf_8_decode(data, "surrogateescape", True),
    name="neatwork_zip_names",
)
"""zipfile takes no error handler, and a name that nobody needs must not get the archive refused."""

codecs.register({_LENIENT_UTF8.name: _LENIENT_UTF8}.get)


@contextmanager
def open_zip(path: Path, encoding: str | None = None) -> Iterator[zipfile.ZipFile]:
    """Damage that shows while a member is read inside the block is reported as `Invalid` too."""
    try:
        with _zip_file(path, encoding) as archive:
            # zipfile never reads past a member's declared size, so the declared sizes can be trusted.
            limits.check("max_unpacked_bytes", sum(member.file_size for member in archive.infolist()))
            limits.check_memory((count := len(archive.infolist())) * BYTES_FOR_A_MEMBER, f"{count:,} files")
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise Invalid("The archive is encrypted. Pack it again without a password.")
            yield archive
    except (*_DAMAGE, OSError) as error:
        # bzip2 gives no number, and a member that begins before the file gives EINVAL. The rest is the disk.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise Invalid(f"The archive is damaged, cut short or packed in an unknown way: {error}.") from error


def open_named(path: Path, encoding: str | None) -> AbstractContextManager[zipfile.ZipFile]:
    """For a zip whose names matter. macOS writes them in UTF-8 without setting the flag that says so."""
    return open_zip(path, encoding or _LENIENT_UTF8.name)


def _zip_file(path: Path, encoding: str | None) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path, metadata_encoding=encoding)
    except UnicodeDecodeError as error:
        cause = f"The name {quoted(error.object)} in the zip is not {error.encoding} text."
        raise Invalid(cause, "encoding" if encoding else None) from error


def legible(name: str) -> str:
    """With a question mark for each byte that `open_named` could not read."""
    return name.encode(errors="replace").decode()


def check_legible(names: Iterable[str]) -> None:
    if garbled := next((name for name in names if legible(name) != name), None):
        raise Invalid(
            f"The name {quoted(legible(garbled))} in the zip is not UTF-8. Set `encoding` to its code page, "
            "such as cp850 (Western), cp866 (Cyrillic), cp932 (Japanese) or gbk (Chinese).",
            "encoding",
        )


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


def table_names(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in member_names(archive) if name.lower().endswith((".csv", ".tsv", ".data"))]


@contextmanager
def unpacked_table(path: Path) -> Iterator[Path]:
    """A temporary copy of a gzip file's content, or of a zip's only table."""
    with tempfile.TemporaryDirectory(prefix="neatwork-") as folder:
        with ExitStack() as stack, (copy := Path(folder, "table")).open("wb") as target:
            if (file := stack.enter_context(path.open("rb"))).peek(2).startswith(GZIP):
                read: Callable[[int], bytes] = stack.enter_context(gzip.open(file)).read
            else:
                archive = stack.enter_context(open_zip(path))
                read = stack.enter_context(archive.open(table_names(archive)[0])).read
            try:
                while block := read(2**20):
                    if not target.tell() and block[257:262] == b"ustar":
                        raise Invalid("It is a tar archive. Pack it as a zip.")
                    limits.check("max_unpacked_bytes", target.tell() + len(block))
                    target.write(block)
            except (gzip.BadGzipFile, zlib.error, EOFError) as error:
                raise Invalid(f"The archive is damaged or cut short: {error}.") from error
        yield copy


def load_npz(path: Path) -> dict[str, Array]:
    """The arrays are unpacked to the temporary folder, and mapped from there."""
    scratch, places = Scratch(), {}
    with open_zip(path) as archive:
        for name in (name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(f"{name}.npy") as file:
                places[name] = _copied_array(file, f"The array {quoted(name)}", scratch)
    return dict(zip(places, scratch.mapped(places.values()), strict=True))


def load_npy(path: Path) -> Array:
    with path.open("rb") as file:
        place = _copied_array(file, "The array", scratch := Scratch())
    return scratch.mapped([place])[0]


def _copied_array(file: IO[bytes], subject: str, scratch: Scratch) -> Place:
    try:
        first_version = npy.read_magic(file) == (1, 0)
        shape, by_column, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
            file
        )
        if dtype.hasobject:
            raise Invalid(
                f"{subject} holds Python objects, which are never loaded. Save it with a plain type, "
                "such as `y.astype(str)` or `x.astype('float32')`, and with rows of equal length."
            )
        if min(shape, default=0) < 0 or not dtype.itemsize:
            raise Invalid(f"{subject} cannot have the shape {shape} and the type {dtype}.")
        start = scratch.append(iter(partial(file.read, PIECE_BYTES), b""))
        if math.prod(shape) * dtype.itemsize > scratch.size - start:
            raise Invalid(f"{subject} is shorter than its shape {shape} says.")
        [array] = scratch.mapped([place := Place(start, dtype, shape, "F" if by_column else "C")])
    except _BAD_HEADER as error:
        raise Invalid(f"{subject} cannot be read: {error!s:.200}.") from error
    if array.dtype.kind == "U" and not _is_unicode(array):
        raise Invalid(f"{subject} holds text that is not Unicode.")
    return place


def _is_unicode(texts: Array) -> bool:
    points = texts.ravel("K").view(f"{texts.dtype.byteorder}u4")
    return not any(((each > sys.maxunicode) | (each >> 11 == 0xD800 >> 11)).any() for each in pieces(points))
