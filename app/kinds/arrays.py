"""What the kinds share whose rows are one array each."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from app.datasets import dependence, limits, scratch
from app.datasets.options import Options
from app.datasets.profile import Array, Data, Profile
from app.datasets.report import Report
from app.errors import Invalid
from app.kinds import array_inputs, array_uploads
from app.kinds.base import File, Kind, PredictionForm, refuse

MOST_VALUES_IN_A_REQUEST = 2**26
MOST_VALUES_IN_AN_EXAMPLE = 1000
FOR_TABLES = ("column_types", "ignore", "group", "time", "series")


class ArrayKind(Kind):
    dimensions: tuple[int, ...]
    """Of `x`."""
    shapes: str
    allows_gaps = False

    def read(self, file: File, options: Options, held_out: dict[int, File]) -> tuple[Data, Report]:
        refuse(options, FOR_TABLES, f"It applies to tables, and the file's format is {file.format}.")
        rows, dropped = array_uploads.read(file, options, held_out, notes := list[str]())
        if rows.x.ndim not in self.dimensions:
            raise Invalid(
                f"For the kind {self.name}, x needs the shape {self.shapes}, and has {rows.x.shape}."
            )
        if options.kind is None and self.is_doubtful(rows.x):
            notes.append(
                f"x could hold images or sequences. It was read as {self.name}s; `kind` changes that."
            )
        self.check_size(rows.x)
        data = array_uploads.assemble(self.name, replace(rows, x=self.uploaded(rows.x)), options)
        report = Report(preview=array_uploads.preview(data), notes=notes, dropped_rows=dropped)
        return dependence.with_split(data, dependence.Ties(), options), report

    def is_doubtful(self, x: Array) -> bool:
        """Whether another kind could have claimed it as well."""
        return False

    def check_size(self, x: Array) -> None:
        limits.check("max_unpacked_bytes", x.size * min(4, x.itemsize))

    def uploaded(self, x: Array) -> Array:
        """In its own type if that is narrower than float32."""
        dtype = self.stored_type(x)
        if x.dtype.kind == "f":
            _check_finite(x, self.allows_gaps)
        if x.dtype == dtype and x.flags.c_contiguous:
            return x
        return scratch.joined(piece.astype(dtype) for piece in scratch.pieces(x))

    def stored_type(self, x: Array) -> str:
        return "float32" if x.itemsize >= 4 else "uint8" if x.dtype == bool else x.dtype.name

    def as_input(self, x: Array, subject: str) -> Array:
        return array_inputs.as_float32(x, subject, gaps=self.allows_gaps)

    def parse(self, profile: Profile, inputs: list[Any]) -> dict[str, Array]:
        if len(inputs) > (most := MOST_VALUES_IN_A_REQUEST // math.prod(profile.shape)):
            raise Invalid(f"Send at most {most:,} at a time.", "inputs")
        return {
            "x": np.stack([self.parse_one(profile, item, f"inputs[{at}]") for at, item in enumerate(inputs)])
        }

    def parse_one(self, profile: Profile, item: Any, field: str) -> Array:
        return self.as_input(array_inputs.shaped(profile.shape, item, field), field)

    def inputs_from(self, file: File, profile: Profile, options: Options) -> list[Any]:
        if file.format not in ("npz", "npy"):
            raise self.refusal(file)
        return array_inputs.listed(self.as_input(array_inputs.loaded(file, profile), "x"))

    def form(self, profile: Profile) -> PredictionForm:
        small = math.prod(profile.shape) <= MOST_VALUES_IN_AN_EXAMPLE
        hint = f"A list of numbers, of shape {profile.shape}."
        return PredictionForm(
            widget="json", hint=hint, example=np.zeros(profile.shape).tolist() if small else None
        )


def _check_finite(x: Array, allows_gaps: bool) -> None:
    start = 0
    for piece in scratch.pieces(x):
        array_inputs.as_float32(piece, "x", gaps=allows_gaps, first_row=start)
        start += len(piece)


def shape_of_x(file: File) -> tuple[int, ...]:
    """Empty unless the file is an .npz that has one."""
    found = file.arrays if file.format == "npz" else {}
    return next((found[name].shape for suffix in array_uploads.ROLES if (name := f"x{suffix}") in found), ())
