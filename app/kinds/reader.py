"""Reading an upload in a process of its own, whose memory and crashes are not the API's."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import BaseModel

from app.datasets import npz
from app.datasets.options import Options
from app.datasets.profile import HELD_OUT_FILES, Profile
from app.datasets.report import Report
from app.kinds import apart

_ARRAYS = "data.npz"


class Understood(BaseModel):
    profile: Profile
    report: Report


@contextmanager
def read_apart(
    file: IO[bytes], held_out: Mapping[int, IO[bytes]], options: Options
) -> Iterator[tuple[Understood, Path]]:
    """With the file of its arrays, which lasts as long as the block. The given files are closed."""
    sources = {"file": file} | {HELD_OUT_FILES[role]: each for role, each in held_out.items()}
    with apart.child(__name__) as reader:
        for name, source in sources.items():
            with apart.temporary_folder_in_use(), source, (reader.folder / name).open("wb") as copy:
                shutil.copyfileobj(source, copy, 2**20)
        yield Understood.model_validate_json(reader.ask(options)), reader.folder / _ARRAYS


def _read(folder: Path, request: bytes) -> Understood:
    from app.kinds.uploads import read

    held_out = {role: path for role, name in HELD_OUT_FILES.items() if (path := folder / name).exists()}
    data, report = read(folder / "file", Options.model_validate_json(request), held_out)
    for path in (folder / "file", *held_out.values()):
        path.unlink()
    npz.save(folder / _ARRAYS, data.arrays)
    return Understood(profile=data.profile, report=report)


if __name__ == "__main__":
    apart.serve(_read)
