"""Lists are paged by key, so the last page of a long list costs no more than the first."""

from collections.abc import Callable, Sequence
from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel

T = TypeVar("T")
Row = TypeVar("Row")

Limit = Annotated[int, Query(ge=1, le=1000)]
IdCursor = Annotated[str | None, Query(pattern="^[0-9a-f]{1,40}$", description="`next` of the page before.")]
NumberCursor = Annotated[str | None, Query(pattern="^[0-9]{1,15}$", description="`next` of the page before.")]
DEFAULT_LIMIT = 100


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None


def page(
    rows: Sequence[Row], limit: int, view: Callable[[Row], T], cursor: Callable[[Row], object]
) -> Page[T]:
    """`rows` come from a query limited to one more than `limit`."""
    following = str(cursor(rows[limit - 1])) if len(rows) > limit else None
    return Page(items=[view(row) for row in rows[:limit]], next=following)
