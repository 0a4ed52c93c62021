"""Sequences of one length, from an .npz file or a table with one in each row."""

from app.datasets.profile import Array, Profile
from app.kinds.arrays import ArrayKind, shape_of_x
from app.kinds.base import File
from app.kinds.image.kind import looks_like_images
from app.kinds.preset import Preset
from app.kinds.sequence import designs
from app.kinds.table.choices import Demands
from app.kinds.vector.kind import Vector


class Sequence(Vector):
    name = "sequence"
    pipeline_name = "app.kinds.sequence.pipeline:SequencePipeline"
    sample_shape = (32, 4)
    dimensions = (2, 3)
    shapes = "(N, T) or (N, T, F)"
    allows_gaps = False
    demands = Demands("sequence", numbers_only=True, steps=True)

    def claims(self, file: File) -> bool:
        return len(shape := shape_of_x(file)) == 3 and not looks_like_images(shape)

    def is_doubtful(self, x: Array) -> bool:
        return True

    def check_size(self, x: Array) -> None:
        """Steps do not count as columns."""
        ArrayKind.check_size(self, x)

    def preset(self, profile: Profile) -> Preset:
        return designs.preset(profile)


KIND = Sequence()
