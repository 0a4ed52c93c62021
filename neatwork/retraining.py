"""Uploading new data so that it is read as an earlier job's was."""

import re
from typing import Any

from neatwork import uploads
from neatwork.connection.api import Api
from neatwork.replies import Json, as_list, given


def upload_like(api: Api, profile: Json, data: Any, y: Any, fields: Json) -> Json:
    """`profile` is the earlier model's. The caller's `fields` win.

    Columns may have come and gone, and only the service can read every file. So what concerns single columns
    is corrected by a second upload, where the first one shows the need.
    """
    fields = _problem(profile) | fields
    dataset = uploads.upload(api, data, y, fields)
    if corrections := _corrections(profile, dataset, fields):
        api.once("DELETE", f"/v1/datasets/{dataset['id']}")
        return uploads.upload(api, data, y, fields | corrections)
    return dataset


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
    if returned := [name for name in now if name in profile["file_columns"] and name not in before]:
        corrections["ignore"] = [*as_list(fields.get("ignore")), *returned]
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
