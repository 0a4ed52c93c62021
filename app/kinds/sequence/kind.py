"""Sequences: from an .npz file, a table with one in each row, or a table with a row for each step."""

from typing import Any

import numpy as np

from app.datasets import scratch
from app.datasets.formats import TABLES
from app.datasets.options import Options
from app.datasets.profile import Array, Data, Profile
from app.datasets.report import Report
from app.errors import Invalid
from app.evolution.genes import Params
from app.kinds import array_inputs
from app.kinds.arrays import ArrayKind, shape_of_x
from app.kinds.base import File
from app.kinds.columns import Columns
from app.kinds.image.kind import looks_like_images
from app.kinds.preset import Means, Preset
from app.kinds.sequence import designs, long_tables
from app.kinds.table.choices import Demands
from app.kinds.vector.kind import Vector


class Sequence(Vector):
    name = "sequence"
    pipeline_name = "app.kinds.sequence.pipeline:SequencePipeline"
    sample_shape = (32, 4)
    dimensions = (2, 3)
    shapes = "(N, T) or (N, T, F)"
    demands = Demands("sequence", numbers_only=True, steps=True)

    def claims(self, file: File) -> bool:
        return len(shape := shape_of_x(file)) == 3 and not looks_like_images(shape)

    def read(self, file: File, options: Options, held_out: dict[int, File]) -> tuple[Data, Report]:
        if options.series and file.format in TABLES:
            return long_tables.read(file, options, held_out)
        data, report = super().read(file, options, held_out)
        last_steps = (piece[:, -1].reshape(len(piece), -1) for piece in scratch.pieces(data.arrays["x"]))
        data.profile.padded = any(np.isnan(each).all(1).any() for each in last_steps)
        return data, report

    def is_doubtful(self, x: Array) -> bool:
        return True

    def check_size(self, x: Array) -> None:
        """Steps do not count as columns."""
        ArrayKind.check_size(self, x)

    def preset(self, profile: Profile) -> Preset:
        return designs.preset(profile)

    def probes(self, profile: Profile, means: Means) -> dict[str, Params]:
        return designs.probes(profile, means)

    def columns(self, profile: Profile) -> Columns | None:
        """A long table's channels, or a wide one's steps."""
        return Columns(profile) if profile.columns else None

    def parse(self, profile: Profile, inputs: list[Any]) -> dict[str, Array]:
        return ArrayKind.parse(self, profile, inputs) if profile.series else super().parse(profile, inputs)

    def parse_one(self, profile: Profile, item: Any, field: str) -> Array:
        if profile.series and isinstance(item, dict):
            item = long_tables.steps_of(profile, item, field).tolist()
        if not (profile.padded and isinstance(item, list) and item):
            return super().parse_one(profile, item, field)
        if len(item) > (most := profile.shape[0]):
            raise Invalid(
                f"It has {len(item):,} steps, and the upload's longest sequence had {most:,}.", field
            )
        x = np.full(profile.shape, np.nan)
        x[: len(item)] = array_inputs.shaped([len(item), *profile.shape[1:]], item, field)
        return self.as_input(x, field)

    def inputs_from(self, file: File, profile: Profile, options: Options) -> list[Any]:
        if profile.series and file.format in TABLES:
            return long_tables.inputs_from(file, profile, options)
        return super().inputs_from(file, profile, options)

    def answer_names(self, profile: Profile, inputs: list[Any]) -> dict[str, list[str]]:
        name = profile.series and profile.series.id
        named = name and all(isinstance(item, dict) and name in item for item in inputs)
        return {name: [str(item[name]) for item in inputs]} if name and named else {}


KIND = Sequence()
