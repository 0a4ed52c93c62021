"""Sending a file, a folder or data in memory to the service."""

import io
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from neatwork.connection.api import PATIENT, Api
from neatwork.errors import InvalidInput, NeatworkError
from neatwork.paths import as_file, check_readable
from neatwork.progress import Bar, Step
from neatwork.replies import Json, as_list, given

HELD_OUT = ("validation_file", "test_file")
FIELDS = (
    *("target", "weight", "task", "kind", "group", "time", "series", "split", "column_types", "ignore"),
    *("header", "encoding", "delimiter", "decimal", "day_first", "sheet", "image_size", "add_reverse_edges"),
    *HELD_OUT,
)
REFUSALS = (413, 422, 429)


class Watched(io.FileIO):
    def __init__(self, path: Path, show: Bar, activity: str) -> None:
        super().__init__(path)
        self._show, self._activity, self._size = show, activity, os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1) -> bytes:
        self._show(Step(self._activity, self.tell() / max(self._size, 1)))
        return super().read(size)


def upload(api: Api, data: Any, y: Any, options: Json) -> Json:
    fields = given(**options)
    held_out = {field: fields.pop(field) for field in HELD_OUT if field in fields}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="neatwork-")))
        path, form = _as_path(folder / "data", data, y, fields)
        paths = {"file": path}
        for field, rows in held_out.items():
            x, targets = rows if isinstance(rows, tuple) else (rows, None)
            paths[field], _ = _as_path(folder / field, x, targets, form)
        show, files = stack.enter_context(api.display.bar()), {}
        for field, source in paths.items():
            sent = stack.enter_context(as_file(source))
            filename = os.fsencode(sent.name).decode(errors="replace")
            files[field] = (filename, stack.enter_context(Watched(sent, show, "Uploading and reading")))
        form = {field: _form_value(field, value) for field, value in form.items()}
        # A repeat could store the data twice, which does less harm than giving up.
        return api.persist(partial(api.once, "POST", "/v1/datasets", data=form, files=files, timeout=PATIENT))


def _as_path(stem: Path, data: Any, y: Any, fields: Json) -> tuple[Path, Json]:
    if not isinstance(data, str | os.PathLike):
        from neatwork.data import packing

        return packing.pack(stem, data, y, fields)
    if y is not None:
        raise InvalidInput("A file holds its own targets. Name their column with `target`.", "y")
    check_readable(Path(data))
    return Path(data), fields


def _form_value(field: str, value: Any) -> Any:
    if field == "ignore":
        return json.dumps(as_list(value))
    return json.dumps(value) if field == "column_types" else value


@contextmanager
def withdrawn_if_refused(api: Api, dataset: Json) -> Iterator[None]:
    """The corrected call uploads the data again, so this copy would only take up room."""
    try:
        yield
    except NeatworkError as error:
        if error.status in REFUSALS:
            with suppress(NeatworkError):
                api.once("DELETE", f"/v1/datasets/{dataset['id']}")
        raise
