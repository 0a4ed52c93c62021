"""Rows of numbers, from an .npz file or a table."""

from typing import Any

import numpy as np

from app.datasets import limits
from app.datasets.formats import TABLES, Format
from app.datasets.options import Options
from app.datasets.profile import Array, Data, Profile
from app.datasets.report import Report
from app.kind_names import KindName
from app.kinds.arrays import ArrayKind
from app.kinds.base import File
from app.kinds.columns import Columns
from app.kinds.preset import Preset
from app.kinds.table import designs, tables
from app.kinds.table import inputs as table_inputs
from app.kinds.table.choices import Demands


class Vector(ArrayKind):
    name: KindName = "vector"
    formats: tuple[Format, ...] = ("npz", *TABLES)
    pipeline_name = "app.kinds.vector.pipeline:VectorPipeline"
    dimensions: tuple[int, ...] = (2,)
    shapes = "(N, F)"
    allows_gaps = True
    demands = Demands("vector", numbers_only=True)

    def claims(self, file: File) -> bool:
        return file.format == "npz"

    def read(self, file: File, options: Options, held_out: dict[int, File]) -> tuple[Data, Report]:
        if file.format in TABLES:
            return tables.read(file, options, held_out, self.demands)
        return super().read(file, options, held_out)

    def check_size(self, x: Array) -> None:
        limits.check("max_columns", x.shape[1])
        super().check_size(x)

    def preset(self, profile: Profile) -> Preset:
        return designs.preset(profile)

    def columns(self, profile: Profile) -> Columns | None:
        return Columns(profile)

    def parse(self, profile: Profile, inputs: list[Any]) -> dict[str, Array]:
        if profile.columns and all(isinstance(item, dict) for item in inputs):
            inputs = np.column_stack(list(table_inputs.parse(profile, inputs).values())).tolist()
        return super().parse(profile, inputs)

    def inputs_from(self, file: File, profile: Profile, options: Options) -> list[Any]:
        if file.format not in TABLES:
            return super().inputs_from(file, profile, options)
        rows = table_inputs.rows_from(file, profile, options)
        return [np.array(list(row.values()), object).reshape(profile.shape).tolist() for row in rows]


KIND = Vector()
