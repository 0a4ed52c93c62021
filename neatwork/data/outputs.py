"""A model's answers as pandas objects, under the index of its inputs."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from neatwork.answers import Answers

Index = Any


def predictions(answers: Answers, target: str | None, index: Index) -> "pd.Series[Any] | pd.DataFrame":
    if isinstance(answers.predictions[0], dict):
        return pd.DataFrame(answers.predictions, index)
    return pd.Series(answers.predictions, index, name=target)


def probabilities(answers: Answers, index: Index) -> pd.DataFrame:
    def table(rows: list[Any], target: str | None) -> pd.DataFrame:
        return pd.DataFrame(rows, index, answers.labels[target] if target else answers.labels)

    return _by_target(answers.probabilities, table, side_by_side=True)


def intervals(answers: Answers, index: Index) -> pd.DataFrame:
    return _by_target(
        answers.intervals, lambda rows, _: pd.DataFrame(rows, index, ["low", "high"]), side_by_side=True
    )


def contributions(answers: Answers, index: Index) -> pd.DataFrame:
    labels = pd.RangeIndex(len(answers.contributions)) if index is None else index

    def table(rows: list[Any], target: str | None) -> pd.DataFrame:
        own = answers.of_target(target) if target else answers
        lines = [
            each | {"prediction": prediction, "base_value": base}
            for row, prediction, base in zip(rows, own.predictions, own.base_values, strict=True)
            for each in row
        ]
        return pd.DataFrame(lines, labels.repeat([len(row) for row in rows]))

    return _by_target(answers.contributions, table, side_by_side=False)


def _by_target(
    rows: list[Any], table: Callable[[list[Any], str | None], pd.DataFrame], *, side_by_side: bool
) -> pd.DataFrame:
    """With several targets, each row is an object by their names, which become an outer level."""
    if not isinstance(rows[0], dict):
        return table(rows, None)
    targets: Iterable[str] = rows[0]
    tables = {target: table([row[target] for row in rows], target) for target in targets}
    return pd.concat(tables, axis="columns" if side_by_side else "index", names=["target"])
