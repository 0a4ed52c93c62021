"""The files that a command is to upload."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from app.cli.shared.options import UploadOptions, naming_options, option_for
from app.errors import Invalid, quoted
from neatwork import Client
from neatwork.connection.api import ID
from neatwork.paths import check_readable
from neatwork.replies import Json, given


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


def upload(client: Client, path: Path, fields: UploadOptions, **further: Any) -> Json:
    with naming_options(file=path, **fields.held_out()):
        return client.upload(path, **further, **fields.form())
