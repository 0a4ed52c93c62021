"""Turning bytes into text, for every reader."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from app.errors import Invalid

BLOCK_BYTES = 2**20
_MARK = "\ufeff"


@dataclass(frozen=True)
class Survey:
    encoding: str
    lines: int
    longest_line: int
    """Lines shorter than a block may be passed over."""


def survey(file: IO[bytes], encoding: str | None = None) -> Survey:
    """With the first encoding that fits the whole file."""
    is_marked = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    for name in [encoding] if encoding else ["utf_16"] if is_marked else ["utf_8", "cp1252"]:
        with suppress(UnicodeError):
            return _surveyed(file, name)
    if encoding:
        raise Invalid(f"The file is not {encoding} text.", "encoding")
    raise Invalid(
        "It is not Parquet, xlsx, .npz or zip, nor text in UTF-8, UTF-16 or Windows-1252. "
        "If it is text, set `encoding`."
    )


def _surveyed(file: IO[bytes], encoding: str) -> Survey:
    file.seek(0)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    lines, longest, open_line, ended = 1, 0, 0, False
    while not ended:
        ended = not (block := file.read(BLOCK_BYTES))
        text = decoder.decode(block, ended)
        text.encode()  # Some codecs let halves of surrogate pairs through.
        lines += (breaks := text.count("\n"))
        longest = max(longest, open_line + (text.find("\n") if breaks else len(text)))
        open_line = len(text) - 1 - text.rfind("\n") + (0 if breaks else open_line)
    return Survey(encoding, lines, longest)


def decoded(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text without a byte-order mark, and the name of its encoding."""
    found = survey(io.BytesIO(content), encoding).encoding
    return content.decode(found).removeprefix(_MARK), found


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[IO[str]]:
    """Past a byte-order mark, and with every line break as a line feed."""
    with path.open("rb") as file:
        found = survey(file, encoding).encoding
    with as_text(path, found) as text:
        yield text


@contextmanager
def as_text(path: Path, surveyed_encoding: str) -> Iterator[IO[str]]:
    with path.open(encoding=surveyed_encoding) as text:
        if text.read(1) != _MARK:
            text.seek(0)
        yield text
