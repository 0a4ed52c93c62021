"""Telling a file's format from its content."""

import zipfile
from pathlib import Path
from typing import Literal

from app.datasets import archives
from app.errors import Invalid

Format = Literal["text", "packed text", "parquet", "workbook", "npz", "npy", "picture", "zip"]

TABLES: tuple[Format, ...] = ("text", "packed text", "workbook", "parquet")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp")
_SIGNATURES: dict[bytes, Format] = {
    archives.GZIP: "packed text",
    b"PAR1": "parquet",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"\x93NUMPY": "npy",
    b"\x89PNG": "picture",
    b"\xff\xd8\xff": "picture",
}
_UNREAD = {
    b"7z\xbc\xaf": "It is a 7-Zip archive. Pack it as a zip.",
    b"Rar!": "It is a RAR archive. Pack it as a zip.",
    b"%PDF": "It is a PDF document. Send the table as CSV, Parquet or xlsx.",
    b"\x80\x04\x95": "It is a pickle, which is never loaded. Save it as CSV, Parquet or .npz.",
    b"\x80\x05\x95": "It is a pickle, which is never loaded. Save it as CSV, Parquet or .npz.",
}


def format_of(path: Path) -> Format:
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise Invalid("The file is empty.")
    if cause := next((cause for signature, cause in _UNREAD.items() if start.startswith(signature)), None):
        raise Invalid(cause)
    if not start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return next(
            (found for signature, found in _SIGNATURES.items() if start.startswith(signature)), "text"
        )
    with archives.open_zip(path) as archive:
        names = archive.namelist()
        one_table = len(archives.table_names(archive)) == 1 and not pictures(archive)
    if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(names):
        return "workbook"
    if one_table:
        return "packed text"
    return "npz" if names and all(name.endswith(".npy") for name in names) else "zip"


def pictures(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archives.member_names(archive) if name.lower().endswith(PICTURE_SUFFIXES)]
