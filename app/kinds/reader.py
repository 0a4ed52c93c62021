"""Reading an upload in a process of its own, whose memory and crashes are not the API's."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from app.datasets import npz
from app.datasets.options import Options
from app.datasets.profile import HELD_OUT_FILES, Profile
from app.datasets.report import Report
from app.errors import Invalid, TooLarge, Unavailable
from app.settings import settings


@dataclass(frozen=True)
class Upload:
    """The files of one upload in a scratch folder. No name comes from the user."""

    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / "file"

    def held_out(self, role: int) -> Path:
        return self.folder / HELD_OUT_FILES[role]

    @property
    def arrays(self) -> Path:
        return self.folder / "data.npz"


class Understood(BaseModel):
    profile: Profile
    report: Report


class _Refusal(BaseModel):
    too_large: bool
    cause: str
    field: str | None


class _Outcome(BaseModel):
    result: Understood | _Refusal


def read_apart(upload: Upload, options: Options) -> Understood:
    """Also writes `upload.arrays`."""
    seconds = settings().max_reading_seconds
    # -P keeps an `app` package in the working folder from standing in for ours.
    command = [sys.executable, "-P", "-m", __name__, str(upload.folder)]
    request = options.model_dump_json(exclude_defaults=True).encode()
    # What a killed reader leaves behind goes when the folder does.
    environment = os.environ | {"TMPDIR": str(upload.folder)}
    try:
        child = subprocess.run(
            command, input=request, stdout=subprocess.PIPE, timeout=seconds, env=environment
        )
    except subprocess.TimeoutExpired:
        raise TooLarge(f"Reading took over {seconds:g} seconds (NEATWORK_MAX_READING_SECONDS).") from None
    if child.returncode == _DISK_FAILED:
        raise Unavailable("The service could not write the data set to its temporary folder.")
    if child.returncode:
        raise Invalid("The reader stopped on this file: it is damaged, or too large for the memory.", "file")
    result = _Outcome.model_validate_json(child.stdout).result
    if isinstance(result, _Refusal):
        raise (TooLarge if result.too_large else Invalid)(result.cause, result.field)
    return result


_DISK_FAILED = 74


def _main(upload: Upload, options: Options) -> Understood | _Refusal:
    from app.kinds.uploads import read

    held_out = {role: path for role in HELD_OUT_FILES if (path := upload.held_out(role)).exists()}
    try:
        data, report = read(upload.file, options, held_out)
    except (Invalid, TooLarge) as error:
        return _Refusal(too_large=isinstance(error, TooLarge), cause=error.cause, field=error.field or "file")
    except MemoryError:
        return _Refusal(too_large=True, cause="The data does not fit in the service's memory.", field="file")
    try:
        npz.save(upload.arrays, data.arrays)
    except OSError:
        sys.exit(_DISK_FAILED)
    return Understood(profile=data.profile, report=report)


if __name__ == "__main__":
    outcome = _main(Upload(Path(sys.argv[1])), Options.model_validate_json(sys.stdin.buffer.read()))
    sys.stdout.buffer.write(_Outcome(result=outcome).model_dump_json().encode())
