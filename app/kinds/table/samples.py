"""A table with a row for each image or sequence. It holds their targets, weights and groups."""

import numpy as np

from app.datasets import dependence
from app.datasets.options import Options
from app.datasets.profile import FREE, Array, Data
from app.kind_names import KindName
from app.kinds import array_uploads
from app.kinds.table.choices import Choices
from app.kinds.table.labelling import Labelling
from app.kinds.table.ties import inference
from app.kinds.table.values import columns
from app.kinds.table.values.cells import Grid
from app.kinds.table.values.notation import Notation


class Samples:
    def __init__(self, grid: Grid, options: Options, choices: Choices, notes: list[str]) -> None:
        self.options, self.choices, self.notes = options, choices, notes
        self.labelling = Labelling(grid, choices, Notation(grid, options), notes)
        self.parts = {FREE: self.labelling.own}
        """By role. Only the `kept` rows of each are samples."""
        self.grid = grid.keep(self.labelling.own.kept)

    def add(self, role: int, grid: Grid) -> None:
        """A held-out file's."""
        notation = Notation(grid, self.options, self.labelling.columns)
        self.parts[role] = self.labelling.further(grid, notation, self.notes)

    @property
    def dropped(self) -> int:
        return sum(int((~part.kept).sum()) for part in self.parts.values())

    def data(self, kind: KindName, x: Array) -> Data:
        parts, targets = self.parts.values(), self.labelling.targets
        rows = array_uploads.Rows(
            x,
            {name: np.concatenate([part.targets[name] for part in parts]) for name in targets},
            np.repeat(list(self.parts), [len(part.weights) for part in parts]),
            np.concatenate([part.weights for part in parts]) if self.choices.weight else None,
        )
        options = self.options.model_copy(update={"weight": self.choices.weight})
        data = array_uploads.assemble(
            kind, rows, options, {name: each.task for name, each in targets.items()}
        )
        return dependence.with_split(data, self._ties(), self.options)

    def _ties(self) -> dependence.Ties:
        group, time = (
            name and self.grid.cells(name) for name in map(self.choices.ties.get, ("group", "time"))
        )
        return inference.declared(
            columns.as_categories(group, []) if group else None,
            columns.read(time, Notation(self.grid, self.options), []) if time else None,
        )
