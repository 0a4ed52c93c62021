"""Named columns, from CSV, xlsx or Parquet."""

from typing import Any

from app.datasets.formats import TABLES
from app.datasets.options import Options
from app.datasets.profile import Array, Data, Profile
from app.datasets.report import Report
from app.evolution.genes import Params
from app.kinds import array_inputs
from app.kinds.base import File, Kind, PredictionForm
from app.kinds.columns import Columns
from app.kinds.preset import Means, Preset
from app.kinds.registry import kind_named
from app.kinds.table import designs, tables
from app.kinds.table import inputs as table_inputs
from app.kinds.table.choices import Demands
from app.kinds.table.named_columns import NamedColumns


class Table(Kind):
    name = "table"
    formats = (*TABLES, "npz")
    pipeline_name = "app.kinds.table.network.pipeline:TablePipeline"

    def read(self, file: File, options: Options, held_out: dict[int, File]) -> tuple[Data, Report]:
        if file.format == "npz":  # An array's columns have no names or types.
            return kind_named("vector").read(file, options, held_out)
        return tables.read(file, options, held_out, Demands(self.name, texts=True))

    def preset(self, profile: Profile) -> Preset:
        return designs.preset(profile)

    def probes(self, profile: Profile, means: Means) -> dict[str, Params]:
        return designs.probes(profile, means)

    def parse(self, profile: Profile, inputs: list[Any]) -> dict[str, Array]:
        return table_inputs.parse(profile, inputs)

    def inputs_from(self, file: File, profile: Profile, options: Options) -> list[Any]:
        if file.format in TABLES:
            return table_inputs.rows_from(file, profile, options)
        if file.format not in ("npz", "npy"):
            raise self.refusal(file)
        return array_inputs.listed(
            array_inputs.as_float32(array_inputs.loaded(file, profile), "x", gaps=True)
        )

    def columns(self, profile: Profile) -> Columns:
        return NamedColumns(profile)

    def form(self, profile: Profile) -> PredictionForm:
        return PredictionForm(widget="columns")


KIND = Table()
