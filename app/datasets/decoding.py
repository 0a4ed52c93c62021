"""Turning bytes into text, for every reader."""

import codecs
import math

from charset_normalizer import from_bytes

from app.errors import Invalid

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decoded(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text without a byte-order mark, and the name of its encoding."""
    allowed = [codecs.lookup(encoding).name.removesuffix("-sig")] if encoding else ENCODINGS
    try:
        # The library's scores suit prose, and take tables for noise or for another code page.
        # These settings leave it only the question of which encoding fits.
        match = from_bytes(
            content,
            cp_isolation=allowed,
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            language_threshold=math.inf,
            preemptive_behaviour=False,
        ).best()
        if match is not None:
            return str(match), match.encoding
    except UnicodeError:  # It checks only the start of a long file.
        pass
    if encoding:
        raise Invalid(f"The file is not {encoding} text.", "encoding")
    raise Invalid(
        "It is not Parquet, xlsx, .npz or zip, nor text in UTF-8, UTF-16 or Windows-1252. "
        "If it is text, set `encoding`."
    )
