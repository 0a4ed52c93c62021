"""Uploading new data so that it is read as an earlier job's was."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from neatwork import uploads
from neatwork.connection.api import Api
from neatwork.errors import InvalidInput
from neatwork.replies import Json, given
from neatwork.words import quoted


def upload_like(api: Api, profile: Json, data: Any, y: Any, fields: Json) -> Json:
    """`profile` is the earlier model's. The caller's `fields` win.

    Columns may have come and gone, and only the service can read every file. So what concerns single columns
    is corrected by a second upload, where the first one shows the need.
    """
    inherited = {name: value for name, value in _problem(profile).items() if name not in fields}
    with _explaining(inherited):
        dataset = uploads.upload(api, data, y, inherited | fields)
    if corrections := _corrections(profile, dataset, inherited | fields):
        api.once("DELETE", f"/v1/datasets/{dataset['id']}")
        with _explaining(corrections, always=True):
            return uploads.upload(api, data, y, inherited | fields | corrections)
    return dataset


@contextmanager
def _explaining(inherited: Json, *, always: bool = False) -> Iterator[None]:
    """The caller never gave these fields, so an error that they cause says where they come from."""
    try:
        yield
    except InvalidInput as error:
        blamed = {name: value for name, value in inherited.items() if always or name == error.field}
        if not blamed:
            raise
        fields = ", ".join(f"{name}={quoted(value)}" for name, value in blamed.items())
        cause = f"{error.cause.rstrip('.')}. The earlier job had {fields}; give that anew to change it."
        raise InvalidInput(cause, error.field) from error


def _problem(profile: Json) -> Json:
    targets = profile.get("targets") or [profile]
    names = [each["target"] for each in targets if each["target"]]
    if not profile["file_columns"]:  # The targets y[0] and y[1] are one array.
        names = list(dict.fromkeys(re.sub(r"\[\d+\]$", "", name) for name in names))
    tasks, series = {each["task"] for each in targets}, profile.get("series") or {}
    return given(
        target=names or None,
        task=tasks.pop() if len(tasks) == 1 else None,
        kind=profile["kind"],
        weight=profile.get("weight"),
        series=series.get("id"),
        time=(series.get("time") or {}).get("name"),
        add_reverse_edges=(profile["graphs"] or {}).get("add_reverse_edges"),
    )


def _corrections(profile: Json, dataset: Json, fields: Json) -> Json:
    """Above all, a column that was left out because it gives the target away must not come back."""
    declared = {str(name): kind for name, kind in (fields.get("column_types") or {}).items()}
    now = {each["name"]: each["type"] for each in dataset["columns"] if each["used"]}
    now = {name: kind for name, kind in now.items() if name not in declared}
    before = {each["name"]: each["type"] for each in profile["columns"]}
    corrections = _ties(profile, dataset, fields)
    unwanted = set(profile["file_columns"]) - {*before, *profile.get("unusable", ())}
    if "ignore" not in fields and (returned := [name for name in now if name in unwanted]):
        corrections["ignore"] = returned
    if changed := {name: before[name] for name, kind in now.items() if before.get(name, kind) != kind}:
        corrections["column_types"] = changed | declared
    return corrections


def _ties(profile: Json, dataset: Json, fields: Json) -> Json:
    present = {each["name"] for each in dataset["columns"]}
    ties = {
        tie: name for tie in ("group", "time") if (name := (profile.get("split") or {}).get(tie)) in present
    }
    chosen = fields.keys() & {"split", "group"} or ("time" in fields and "series" not in fields)
    return {} if chosen or all(dataset["split"][tie] == name for tie, name in ties.items()) else ties
