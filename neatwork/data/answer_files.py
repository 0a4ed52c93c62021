"""A batch prediction's Parquet file as the lists of a direct prediction's reply."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from neatwork.data.arrays import Array
from neatwork.replies import Json


def read(path: Path, description: Json, lists: Collection[str]) -> tuple[Json, dict[str, list[str]]]:
    """Columns count by position: those that name the answers, and then each target's."""
    targets = description.get("targets") or [description]
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        table = database.read_parquet(str(path))

        def columns(start: int, count: int) -> list[Array]:
            chosen = table.project(", ".join(f"#{at + 1}" for at in range(start, start + count)))
            return list(map(np.asarray, chosen.fetchnumpy().values()))

        at = len(table.columns) - sum(count for each in targets for _, count in _layout(each))
        names = {name: columns(own, 1)[0].tolist() for own, name in enumerate(table.columns[:at])}
        found: dict[str, dict[str, list[Any]]] = {}
        for target in targets:
            for name, count in _layout(target):
                if name in lists:
                    found.setdefault(name, {})[target["target"]] = _listed(name, columns(at, count), target)
                at += count
    if description.get("targets"):
        return {name: _by_row(own) for name, own in found.items()}, names
    return {name: own[description["target"]] for name, own in found.items()}, names


def _layout(target: Json) -> Iterator[tuple[str, int]]:
    yield "predictions", 1
    if target["labels"]:
        yield "probabilities", len(target["labels"])
    elif target.get("intervals"):
        yield "intervals", 2


def _listed(name: str, columns: list[Array], target: Json) -> list[Any]:
    if name != "predictions":
        return list(np.column_stack(columns).tolist())
    # Among labels such as 1 and 2.5, Parquet has 1.0.
    own = {label: label for label in target["labels"]}
    return [own.get(value, value) for value in columns[0].tolist()]


def _by_row(by_target: dict[str, list[Any]]) -> list[Json]:
    return [dict(zip(by_target, row, strict=True)) for row in zip(*by_target.values(), strict=True)]
