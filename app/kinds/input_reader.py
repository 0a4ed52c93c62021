"""Reading a batch prediction's file into files of pieces, in a process of its own."""

import io
import json
import time
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from app.datasets import limits
from app.datasets.options import Options
from app.datasets.profile import Profile
from app.errors import Invalid
from app.kinds import apart
from app.kinds.base import File
from app.kinds.input_pieces import InputPieces, Piece

SECONDS_AT_ONCE = 15
BYTES_AT_ONCE = 2**30


class Request(BaseModel):
    path: Path
    name: str
    profile: Profile
    options: Options
    keep: list[str]
    start: int
    """The inputs that were read before."""


class Read(BaseModel):
    rows: int | None
    """Of the whole file. They are counted only when it is first read."""
    inputs: int
    pieces: list[Path]


def _read(folder: Path, text: bytes) -> Read:
    """It stops early, so that its slot can do other work, though not before opening the file has paid."""
    request, started = Request.model_validate_json(text), time.monotonic()
    file = File(request.path)
    source = InputPieces(file, request.name, request.profile, request.options, request.keep).source()
    read = Read(rows=None if request.start else source.count(), inputs=0, pieces=[])
    if read.rows == 0:
        raise Invalid("It holds nothing to predict.")
    limits.check("max_rows", read.rows or 0, "It")
    deadline, size = None, 0
    for piece in source.pieces(request.start):
        read.inputs += piece.inputs
        read.pieces.append(folder / f"{len(read.pieces)}.npz")
        size += read.pieces[-1].write_bytes(packed(piece))
        now = time.monotonic()
        if now > (deadline := deadline or now + max(SECONDS_AT_ONCE, now - started)) or size > BYTES_AT_ONCE:
            break
    return read


def packed(piece: Piece) -> bytes:
    """Text goes as JSON, since NumPy would pickle it."""
    texts = {name: x.tolist() for name, x in piece.parsed.items() if x.dtype == object}
    numbers = {name: x for name, x in piece.parsed.items() if name not in texts}
    rest = json.dumps([piece.inputs, piece.names, texts, list(numbers)]).encode()
    np.savez(content := io.BytesIO(), np.frombuffer(rest, "uint8"), *numbers.values(), allow_pickle=False)
    return content.getvalue()


def unpacked(content: bytes) -> Piece:
    rest, *arrays = np.load(io.BytesIO(content), allow_pickle=False).values()
    inputs, names, texts, numbers = json.loads(rest.tobytes())
    parsed = {name: np.array(own, object) for name, own in texts.items()}
    return Piece(inputs, parsed | dict(zip(numbers, arrays, strict=True)), names)


if __name__ == "__main__":
    apart.serve(_read)
