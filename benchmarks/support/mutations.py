"""Seeded changes to a file. Most keep its outer format whole, so that they reach the code behind it."""

import io
import json
import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import duckdb
import numpy as np

Mutation = Callable[[bytes, Random], bytes]

WORDS = [
    *[
        "",
        " ",
        "0",
        "-1",
        "1e999",
        "1e38",
        "-1e-320",
        "nan",
        "inf",
        "NA",
        "1,5",
        "1.234,5",
        "(12)",
        "30%",
        "$",
    ],
    *[
        "9" * 30,
        "9" * 5000,
        "2147483648",
        "16384",
        "1048576",
        "007",
        "1_0",
        "\u0663",
        "\u00b2",
        "5 kg",
        "1/2/24",
    ],
    *[
        "31/12/9999",
        "0001-01-01T00:00+23:00",
        "9999-12-31T23:59-23:00",
        "2024-02-30",
        "20240131",
        "25:61",
        "99:00",
    ],
    *[
        "9" * 25 + ":00",
        "PT9999999999999999999S",
        "1h 30m",
        "true",
        "Total",
        "Average",
        "max",
        "a b c d e f g h i",
    ],
    *[
        '"',
        "'",
        ",",
        ";",
        "\t",
        "\n",
        "\r",
        "\0",
        "\x1f",
        "\ufeff",
        "\ufdd0",
        "\u200b",
        "\U0001f600",
        "../a",
        "/",
    ],
    *[
        "None",
        "[]",
        "{}",
        "[[1]]",
        "{'min': 9, 'max': 1}",
        "{1: 2}",
        "1j",
        "b'a'",
        "-" * 3000 + "1",
        "'\\ud800'",
    ],
    *["XFD1048576", "A1:XFD1048576", "A0", "y", "x", "id"],
]
VALUES: list[Any] = [
    None,
    True,
    0,
    -1,
    1,
    2,
    3,
    0.5,
    1e308,
    10**9,
    10**30,
    10**400,
    [],
    {},
    [[]],
    [None],
    {"": 0},
]
TYPES = [
    "?",
    "u1",
    "i1",
    ">i2",
    "f2",
    "u8",
    "i8",
    ">f4",
    "f8",
    "g",
    "c8",
    "U3",
    "S3",
    "V4",
    "M8[D]",
    "m8[s]",
    "i1,f4",
]
SQL_VALUES = [
    *[
        "NULL",
        "'inf'::DOUBLE",
        "'nan'::FLOAT",
        "1e300",
        "-1e-320",
        "2::HUGEINT << 120",
        "(0.1)::DECIMAL(38, 37)",
    ],
    *[
        "'infinity'::DATE",
        "DATE '0001-01-01' - 400",
        "'20000-01-01'::DATE",
        "'9999-12-31 23:59:59.999999'::TIMESTAMP",
    ],
    *["'2024-01-01 00:00+02'::TIMESTAMPTZ", "'24:00:00'::TIME", "'1:00+02'::TIMETZ", "INTERVAL 9999 YEAR"],
    *["'\\xff\\x00'::BLOB", "chr(0)", "''", "repeat('9', 5000)", "[]::INT[]", "[[1], [2, 3]]", "range(9000)"],
    *[
        "MAP {'a': 1}",
        "{'a': {'b': [1, NULL]}}",
        "9223372036854775807",
        "true",
        "md5('a')::UUID",
        "'{}'::JSON",
    ],
]
_WORD = re.compile(rb"[\w.%+:-]+")


def raw(content: bytes, rng: Random) -> bytes:
    start = rng.randrange(len(content) + 1)
    end, other = start + rng.choice([1, 1, 2, 4, 8, 64]), rng.randrange(len(content) + 1)
    middles = [
        rng.randbytes(end - start),
        bytes([rng.choice([0, 1, 127, 128, 255])]) * (end - start),
        b"",
        content[start:end] * rng.choice([2, 200]),
        content[other : other + end - start],
    ]
    return content[:start] + (b"" if rng.random() < 0.05 else rng.choice(middles) + content[end:])


def text(content: bytes, rng: Random) -> bytes:
    """Of one word, of all like it, or of whole lines."""
    words, lines, choice = list(_WORD.finditer(content)), content.splitlines(keepends=True), rng.random()
    if not words or choice < 0.15:
        return raw(content, rng)
    old = rng.choice(words)
    new = rng.choice(WORDS).encode() if rng.random() < 0.8 else rng.choice(words)[0]
    if choice < 0.65:
        return content[: old.start()] + new + content[old.end() :]
    if choice < 0.8:
        return _WORD.sub(lambda word: new if word[0] == old[0] else word[0], content)
    start = rng.randrange(len(lines))
    end = start + rng.choice([1, 1, 3, len(lines)])
    return b"".join(lines[:start] + lines[start:end] * rng.choice([0, 0, 2, 5]) + lines[end:])


def in_json(content: bytes, rng: Random) -> bytes:
    places: list[tuple[Any, Any]] = [(root := [json.loads(content)], 0)]
    for holder, key in places:
        if isinstance(inner := holder[key], dict | list):
            places += [(inner, each) for each in (inner if isinstance(inner, dict) else range(len(inner)))]
    (holder, key), (other, other_key), choice = rng.choice(places), rng.choice(places), rng.random()
    if choice < 0.15 and holder is not root:
        del holder[key]
    elif choice < 0.25 and isinstance(holder, dict):
        holder[rng.choice(WORDS)] = holder.pop(key)
    else:
        value = rng.choice([rng.choice(VALUES), rng.choice(WORDS), other[other_key], [holder[key]]])
        holder[key] = json.loads(json.dumps(value))
    return json.dumps(root[0]).encode()


def array(content: bytes, rng: Random) -> bytes:
    """Of a .npy file's type, shape or values, or of the text of its header."""
    if rng.random() < 0.2:
        return text(content[:128], rng) + content[128:]
    try:
        x = np.load(io.BytesIO(content), allow_pickle=False)
        shape = [rng.choice([0, 1, 2, 12, len(x), len(x)]) for _ in range(rng.choice([0, 1, 2, 2, 3, 4]))]
        odd = rng.choice([np.nan, np.inf, -1, 0.5, 1e300, 2**31, 2**63])
        marked = np.random.default_rng(rng.randrange(99)).random(x.shape) < rng.choice([0.05, 1])
        changes = [
            lambda: x.astype(rng.choice(TYPES)),
            lambda: np.resize(x, shape),
            lambda: np.where(marked, odd, x),
            lambda: np.asfortranarray(x),
            lambda: x[..., None],
        ]
        np.save(changed := io.BytesIO(), rng.choice(changes)())
    except Exception:  # NumPy refuses the change, or what an earlier one made.
        return raw(content, rng)
    return changed.getvalue()


def in_parquet(content: bytes, rng: Random) -> bytes:
    """Of one column's type or values."""
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        (given := Path(folder, "given")).write_bytes(content)
        table = database.read_parquet(str(given))
        name, value, every = rng.choice(table.columns), rng.choice(SQL_VALUES), rng.choice([1, 2, 20])
        other = rng.choice(["NULL", name, f"{name}::VARCHAR", rng.choice(SQL_VALUES)])
        changed = f"if(row_number() OVER () % {every} = 0, {value}, {other}) AS {name}"
        try:
            table.select(f"* REPLACE ({changed})").write_parquet(str(made := Path(folder, "made")))
        except duckdb.Error:  # The two have no type in common.
            return content
        return made.read_bytes()


def png_of(chunks: list[bytes]) -> bytes:
    """Each begins with its name."""
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def png(content: bytes, rng: Random) -> bytes:
    """Of its chunks, with the checksums mended."""
    chunks, at = [], 8
    while at + 12 <= len(content):
        chunks.append(content[at + 4 : (at := at + 12 + int.from_bytes(content[at : at + 4])) - 4])
    if not chunks or rng.random() < 0.2:
        return raw(content, rng)
    if (choice := rng.random()) < 0.35:
        sides = (rng.choice([0, 1, 8, 8, 8, 3000, 2**31 - 1]) for _ in range(2))
        depth, colour = rng.choice([1, 8, 16, 16]), rng.choice([0, 2, 3, 4, 6])
        chunks[0] = b"IHDR" + struct.pack(">IIBBBBB", *sides, depth, colour, 0, 0, rng.random() < 0.2)
    elif choice < 0.7:
        name = rng.choice([b"tRNS", b"PLTE", b"eXIf", b"iCCP", b"acTL", b"fcTL", b"gAMA", b"zTXt", b"IEND"])
        exif = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"
        body = raw(exif, rng) if name == b"eXIf" else rng.randbytes(rng.choice([0, 1, 2, 6, 8, 26]))
        chunks.insert(rng.randint(1, len(chunks)), name + body)
    else:
        at = rng.randrange(len(chunks))
        chunks[at] = chunks[at][:4] + raw(chunks[at][4:], rng)
    return png_of(chunks)


def zip_of(members: dict[str, bytes]) -> bytes:
    """With a fixed date, so that a case is the same on every day."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def members_of(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def in_zip(content: bytes, rng: Random) -> bytes:
    """Of a member's content or name."""
    if not (members := members_of(content)):
        return content
    [name] = rng.choices(
        list(members), [5 if "sheets/" in each or "content" in each else 1 for each in members]
    )
    if (choice := rng.random()) < 0.05:
        del members[name]
    elif choice < 0.15:
        members[text(name.encode(), rng).decode(errors="replace").replace("\0", "") or "a"] = members.pop(
            name
        )
    else:
        by_suffix = {"npy": array, "png": png} | dict.fromkeys(["jpg", "gif", "bmp", "webp"], raw)
        members[name] = by_suffix.get(name.rpartition(".")[2], text)(members[name], rng)
    return zip_of(members)


def mutated(content: bytes, mutation: Mutation, rng: Random) -> bytes:
    if mutation is in_zip and rng.random() < 0.15:
        mutation = raw
    for _ in range(rng.choice([1, 1, 1, 2, 3, 6])):
        content = mutation(content, rng)
    return content
