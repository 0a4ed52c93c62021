"""Asking a model about any number of inputs, in several requests."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from neatwork.connection.api import encoded
from neatwork.errors import InvalidInput
from neatwork.replies import Json
from neatwork.words import count, plain, quoted

REQUEST_BYTES = 2_000_000
REQUEST_ROWS = 5000
REQUEST_VALUES = 500_000
MOST_EXAMPLES = 5
TOO_LARGE = 413
LISTS = ("predictions", "probabilities", "intervals", "contributions", "base_values")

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
    """One for each column and kind, over all requests."""

    @classmethod
    def of(cls, profile: Json, warnings: Iterable[Json] = ()) -> "Answers":
        """None yet, of a model whose data was read like this."""
        labels = {each["target"]: each["labels"] for each in profile.get("targets", [])}
        return cls(labels or profile["labels"], warnings=list(warnings))

    def add(self, reply: Json, lists: Collection[str] = LISTS) -> None:
        for name in lists:
            getattr(self, name).extend(reply.get(name) or [])
        merged = {(each["column"], each["kind"]): each for each in self.warnings}
        for each in reply["warnings"]:
            total = merged.setdefault((each["column"], each["kind"]), each | {"count": 0})
            total["count"] += each["count"]
            total["examples"] = list(dict.fromkeys(total["examples"] + each["examples"]))[:MOST_EXAMPLES]
        self.warnings = list(merged.values())

    def of_target(self, target: str) -> "Answers":
        lists = {name: [row[target] for row in getattr(self, name) if target in row] for name in LISTS}
        return Answers(self.labels[target], **lists)


def warning_lines(warnings: Iterable[Json], inputs: int) -> Iterator[str]:
    for each in warnings:
        shown = [quoted(one) if isinstance(one, str) else f"{one:.15g}" for one in each["examples"]]
        examples = f", such as {', '.join(shown)}" if shown else ""
        share = f"{each['count']:,} of {count(inputs, 'input')}"
        yield plain(f"{each['column']}, in {share}{examples}: {each['message']}")


def values_in_an_answer(profile: Json) -> int:
    """For each target a prediction, with each label's probability or the two ends of an interval."""
    return sum(1 + (len(each["labels"]) or 2) for each in profile.get("targets") or [profile])


def most_in_a_request(profile: Json, explain: bool) -> int:
    most = min(REQUEST_ROWS, REQUEST_VALUES // values_in_an_answer(profile))
    return max(1, min(most, 100, 30_000 // profile["shape"][0]) if explain else most)


def in_requests(inputs: Iterable[Any], most_rows: int = REQUEST_ROWS) -> Iterator[list[Any]]:
    batch: list[Any] = []
    size = 0
    for item in inputs:
        length = len(encoded(item))
        if batch and (size + length > REQUEST_BYTES or len(batch) == most_rows):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += length
    if batch:
        yield batch


def replies(ask: Ask, batch: list[Any], done: int) -> list[Json]:
    try:
        with counted_after(done):
            return [ask(batch)]
    except InvalidInput as error:
        if error.status == TOO_LARGE and (half := len(batch) // 2):  # The operator set a lower limit.
            return replies(ask, batch[:half], done) + replies(ask, batch[half:], done + half)
        raise


@contextmanager
def counted_after(done: int) -> Iterator[None]:
    """An error names an input by its place among those that were sent together."""
    try:
        yield
    except InvalidInput as error:
        if error.status != TOO_LARGE and done:
            raise InvalidInput(f"{error} (Counted after the first {done:,} inputs.)") from error
        raise
