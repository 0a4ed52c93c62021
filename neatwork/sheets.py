"""Answers as the columns of a file. The command line and batch predictions write the same."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from neatwork.answers import Answers

REASONS = 3
FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


@dataclass(frozen=True)
class Column:
    name: str
    cells: Sequence[Any]
    is_share: bool = False
    """Six digits of it are enough."""
    labels: Sequence[Any] = ()
    """What a prediction of classes may be."""


def answer_columns(answers: Answers) -> Iterator[Column]:
    if isinstance(answers.labels, list):
        yield from _of_one_target("", answers)
    else:
        for target in answers.labels:
            yield from _of_one_target(f"_{target}", answers.of_target(target))


def _of_one_target(suffix: str, answers: Answers) -> Iterator[Column]:
    yield Column(f"prediction{suffix}", answers.predictions, labels=answers.labels)
    for label, shares in zip(answers.labels, zip(*answers.probabilities, strict=True), strict=True):
        yield Column(f"probability{suffix}_{label}", shares, is_share=True)
    for end, values in zip(("low", "high"), zip(*answers.intervals, strict=True), strict=False):
        yield Column(f"{end}{suffix}", values)
    for at in range(min(REASONS, min(map(len, answers.contributions), default=0))):
        reasons = [row[at] for row in answers.contributions]
        yield Column(f"column{suffix}_{at + 1}", [each["column"] for each in reasons])
        yield Column(f"value{suffix}_{at + 1}", [each["value"] for each in reasons])
        effects = [each["effect"] for each in reasons]
        yield Column(f"effect_on_prediction{suffix}_{at + 1}", effects, is_share=True)


def csv_bytes(columns: Sequence[Column], header: bool = True) -> bytes:
    writer = csv.writer(text := io.StringIO())
    if header:
        writer.writerow(_inert(each.name) for each in columns)
    writer.writerows(zip(*map(_written, columns), strict=True))
    return text.getvalue().encode(errors="backslashreplace")


def _written(column: Column) -> Iterable[Any]:
    return map("{:.6g}".format if column.is_share else _inert, column.cells)


def _inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe marks it as text."""
    risky = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
