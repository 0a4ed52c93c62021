"""Filtering, sorting and paging a job's candidates by key, through whichever index reads the fewest rows."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import func, select, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.store.tables import Candidate

Column = InstrumentedAttribute[Any]
FEW = 3000
"""Fewer rows than this are quicker to sort than to pick out of a sorted index."""


class Filter(NamedTuple):
    column: Column
    holds: Callable[[Any, Any], Any]
    value: Any


class Position(NamedTuple):
    value: float | None
    number: int


@dataclass(frozen=True)
class Selection:
    """Ties go by number, and candidates without a value come last in either direction."""

    job_id: str
    filters: list[Filter]
    column: Column
    descending: bool

    def position(self, row: Candidate) -> Position:
        return Position(getattr(row, self.column.key), row.number)

    def rows(self, session: Session, after: Position | None, limit: int) -> list[Candidate]:
        indexed = self._indexed_columns(session)

        def term(column: Column) -> Any:
            # SQLite has no statistics to choose an index by. A function hides a column from its indexes.
            return column if column.key in indexed else func.coalesce(column, column)

        value, number = term(self.column), term(Candidate.number)
        beyond = operator.lt if self.descending else operator.gt
        conditions = [each.holds(term(each.column), each.value) for each in self.filters]

        def fetch(part: Any, keys: list[Any], count: int) -> list[Candidate]:
            query = select(Candidate).where(Candidate.job_id == self.job_id, *conditions, part)
            order = [key.desc() if self.descending else key for key in keys]
            return list(session.scalars(query.order_by(*order).limit(count)))

        later = beyond(number, after.number) if after else number.is_not(None)
        if self.column is Candidate.number:
            return fetch(later, [number], limit)
        if after and after.value is None:
            return fetch(value.is_(None) & later, [number], limit)
        rows = fetch(
            beyond(tuple_(value, number), after) if after else value.is_not(None), [value, number], limit
        )
        return rows + fetch(value.is_(None), [number], limit - len(rows)) if len(rows) < limit else rows

    def _indexed_columns(self, session: Session) -> set[str]:
        others = [each for each in self.filters if each.column is not self.column]
        for each in others:
            if self.column is Candidate.number and each.holds is operator.eq:
                return {each.column.key, "number"}
            beyond_few = select(Candidate.number).where(Candidate.job_id == self.job_id)
            if (
                session.scalar(beyond_few.where(each.holds(each.column, each.value)).offset(FEW).limit(1))
                is None
            ):
                return {each.column.key}
        return {self.column.key, "number"}
