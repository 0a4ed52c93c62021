"""Sending a file or a folder to the service."""

import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from app.cli.client.api import ID, PATIENT, Api
from app.cli.client.options import UploadOptions, given, naming_options, option_for
from app.cli.client.progress import bar
from app.cli.client.replies import Json
from app.errors import Invalid, Problem, TooLarge, TooMany, quoted


def local_path(data: str, fields: UploadOptions) -> Path | None:
    """The path that DATA names, or None if it names data that the service has."""
    if data and Path(data).exists():
        check(Path(data), fields)
        return Path(data)

    from app.datasets.builtin import PROFILES

    if data not in PROFILES and not ID.fullmatch(data):
        raise Invalid(
            f"{quoted(data)} is not a file, a folder, the id of an upload, "
            f"or a built-in data set ({', '.join(PROFILES)}).{_nearest(data, PROFILES)}"
        )
    if named := given(**vars(fields)):
        option = option_for(next(iter(named)))
        raise Invalid(f"It says how to read a file, and {quoted(data)} is not one.", option)
    return None


def _nearest(data: str, names: Iterable[str]) -> str:
    beside = Path(data).parent
    paths = {path.name: str(path) for path in beside.glob("*")} | {name: name for name in names}
    return "".join(f" Did you mean {paths[near]!r}?" for near in get_close_matches(Path(data).name, paths, 1))


def check(path: Path, fields: UploadOptions) -> None:
    """Find the mistakes that need no service, before one is started."""
    fields.form()
    for each in [path, *fields.held_out().values()]:
        check_readable(each)


def check_readable(path: Path) -> None:
    if not (path.is_file() or path.is_dir()) or not os.access(path, os.R_OK):
        raise Invalid("There is no such file or folder that can be read.", str(path))


def upload(api: Api, path: Path, fields: UploadOptions, name: str | None = None) -> Json:
    with ExitStack() as stack:
        stack.enter_context(naming_options(file=path, **fields.held_out()))
        progress = stack.enter_context(bar())
        files = {}
        for field, source in given(file=path, **fields.held_out()).items():
            sent = stack.enter_context(as_file(source))
            filename = os.fsencode(sent.name).decode(errors="replace")
            file = stack.enter_context(sent.open("rb"))
            size = os.fstat(file.fileno()).st_size
            files[field] = (filename, progress.wrap_file(file, size, description="Uploading and reading"))
        form = fields.form() | given(name=name)
        # A repeat could store the data twice, which does less harm than giving up.
        return api.persist(partial(api.once, "POST", "/v1/datasets", data=form, files=files, timeout=PATIENT))


@contextmanager
def withdrawn_if_refused(api: Api, dataset: Json) -> Iterator[None]:
    """The corrected command uploads the file again, so this copy would only take up room."""
    try:
        yield
    except Problem as problem:
        if problem.status in (Invalid.status, TooLarge.status, TooMany.status):
            with suppress(Problem):
                api.once("DELETE", f"/v1/datasets/{dataset['id']}")
        raise


@contextmanager
def as_file(path: Path) -> Iterator[Path]:
    """A file as it is, and a folder as a zip."""
    if not path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="neatwork-") as scratch:
        packed = Path(scratch, f"{path.resolve().name}.zip")
        with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
            for member in visible_files(path):
                archive.write(member, member.relative_to(path))
            if not archive.namelist():
                raise Invalid("The folder holds no files.", str(path))
        yield packed


def visible_files(folder: Path) -> Iterator[Path]:
    """Sorted, so that the same folder gives the same splits. Links are followed, but not in circles."""
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not any(entry.samefile(above) for above in entry.absolute().parents):
            yield from visible_files(entry)
