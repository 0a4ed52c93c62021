"""Asking a model about any number of inputs, in batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from neatwork.connection.api import encoded
from neatwork.errors import InvalidInput
from neatwork.replies import Json
from neatwork.words import count, plain, quoted

BATCH_BYTES = 2_000_000
BATCH_ROWS = 5000
MOST_EXAMPLES = 5
TOO_LARGE = 413
_LISTS = ("predictions", "probabilities", "intervals", "contributions", "base_values")

Ask = Callable[[list[Any]], Json]


@dataclass
class Answers:
    """With several targets, `labels` and each entry of the lists are objects by target."""

    labels: Any
    predictions: list[Any] = field(default_factory=list)
    probabilities: list[Any] = field(default_factory=list)
    intervals: list[Any] = field(default_factory=list)
    contributions: list[Any] = field(default_factory=list)
    base_values: list[Any] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)
    """One for each column and kind, over all batches."""

    def add(self, reply: Json) -> None:
        for name in _LISTS:
            getattr(self, name).extend(reply.get(name) or [])
        merged = {(each["column"], each["kind"]): each for each in self.warnings}
        for each in reply["warnings"]:
            total = merged.setdefault((each["column"], each["kind"]), each | {"count": 0})
            total["count"] += each["count"]
            total["examples"] = list(dict.fromkeys(total["examples"] + each["examples"]))[:MOST_EXAMPLES]
        self.warnings = list(merged.values())

    def of_target(self, target: str) -> "Answers":
        lists = {name: [row[target] for row in getattr(self, name) if target in row] for name in _LISTS}
        return Answers(self.labels[target], **lists)

    def warning_lines(self) -> Iterator[str]:
        for each in self.warnings:
            shown = [quoted(one) if isinstance(one, str) else f"{one:.15g}" for one in each["examples"]]
            examples = f", such as {', '.join(shown)}" if shown else ""
            share = f"{each['count']:,} of {count(len(self.predictions), 'input')}"
            yield plain(f"{each['column']}, in {share}{examples}: {each['message']}")


def most_explained(columns: int) -> int:
    """The inputs that one request may ask to have explained."""
    return max(1, min(100, 30_000 // columns))


def batches(inputs: Iterable[Any], most_rows: int = BATCH_ROWS) -> Iterator[list[Any]]:
    batch: list[Any] = []
    size = 0
    for item in inputs:
        length = len(encoded(item))
        if batch and (size + length > BATCH_BYTES or len(batch) == most_rows):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += length
    if batch:
        yield batch


def replies(ask: Ask, batch: list[Any], done: int) -> list[Json]:
    try:
        return [ask(batch)]
    except InvalidInput as error:
        if error.status == TOO_LARGE and (half := len(batch) // 2):  # The operator set a lower limit.
            return replies(ask, batch[:half], done) + replies(ask, batch[half:], done + half)
        if error.status != TOO_LARGE and done:
            raise InvalidInput(f"{error} (Counted after the first {done:,} inputs.)") from error
        raise
