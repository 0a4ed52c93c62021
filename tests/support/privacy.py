"""Looking for what a service should have forgotten."""

import gzip
from contextlib import suppress


def files_holding(folder, marker):
    found = []
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            content = path.read_bytes()
            if marker.encode() in (gzip.decompress(content) if path.suffix == ".gz" else content):
                found.append(path)
    return found
