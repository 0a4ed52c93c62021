"""A column that has been read."""

from collections.abc import Callable

from app.datasets.profile import Array, Column
from app.datasets.scratch import Scratch, pieces
from app.datasets.texts import Texts


class Typed:
    def __init__(
        self, column: Column, values: Array | Callable[[], Array], texts: Texts | None = None
    ) -> None:
        self.column, self._values = column, values
        self.texts = texts
        """Of a column of free text, or of categories that are messy or too many to list."""

    @property
    def values(self) -> Array:
        """As in a table's `x`, in float64."""
        return self._values() if callable(self._values) else self._values

    @property
    def is_listed(self) -> bool:
        """Whether `column.categories` has them all, and not only the first."""
        return self.column.type != "category" or self.column.messy or self.texts is None

    def moved_to(self, scratch: Scratch) -> "Typed":
        """Its values then take memory only while they are used."""
        place = scratch.put(pieces(self.values))
        return Typed(self.column, lambda: scratch.mapped([place])[0], self.texts)
