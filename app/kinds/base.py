"""What the rest of Neatwork asks of a kind of data."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.datasets import archives
from app.datasets.formats import Format, format_of
from app.datasets.options import Options
from app.datasets.profile import Array, Data, Profile
from app.datasets.report import Report
from app.errors import Invalid
from app.evolution.genes import Params
from app.kind_names import KindName
from app.kinds.columns import Columns
from app.kinds.preset import Means, Preset


@dataclass(frozen=True)
class File:
    path: Path

    @cached_property
    def format(self) -> Format:
        return format_of(self.path)

    @cached_property
    def arrays(self) -> dict[str, Array]:
        """Of an .npz file, by their names in lower case."""
        return {name.lower(): array for name, array in archives.load_npz(self.path).items()}


class PredictionForm(BaseModel):
    """How the dashboard asks for one input."""

    widget: Literal["columns", "picture", "json"]
    hint: str = ""
    example: Any = Field(None, description="An input to start from.")


class Kind(ABC):
    name: KindName
    formats: tuple[Format, ...]
    """Of an upload."""
    pipeline_name: str
    """Its Keras half, a subclass of `Pipeline`, as `module:Class`. Only workers import it."""
    sample_shape: tuple[int, ...] = (16,)
    """What a module is tried on outside a job."""
    has_edges = False

    def claims(self, file: File) -> bool:
        """Whether an upload that names no kind is of this one. The last in `KIND_NAMES` is asked first."""
        return self.reads(file)

    def reads(self, file: File) -> bool:
        return file.format in self.formats

    @abstractmethod
    def read(self, file: File, options: Options, held_out: dict[int, File]) -> tuple[Data, Report]:
        """`held_out` are the files of validation and test rows, by their role."""

    @abstractmethod
    def preset(self, profile: Profile) -> Preset:
        """A job's defaults and first designs. They depend on the data's shape, never on its name."""

    def probes(self, profile: Profile, means: Means) -> dict[str, Params]:
        """Those that join the preset's module types, with their domains. A list has its best value first."""
        return {}

    @abstractmethod
    def parse(self, profile: Profile, inputs: list[Any]) -> dict[str, Array]:
        """A prediction request's inputs as arrays, read the way that the upload was."""

    @abstractmethod
    def inputs_from(self, file: File, profile: Profile, options: Options) -> list[Any]:
        """A file to predict as such a request's inputs, in order."""

    @abstractmethod
    def form(self, profile: Profile) -> PredictionForm: ...

    def files_to_predict(self, folder: Path, files: Iterable[Path]) -> list[Path]:
        """Among a folder's files. The folder itself stands for a zip of them all."""
        raise Invalid(f"It is a folder, and the model takes {self.name} data in a file.", str(folder))

    def members(self, path: Path, options: Options) -> list[str]:
        """The name of each input, where a file to predict is an archive of them."""
        return []

    def answer_names(self, profile: Profile, inputs: list[Any]) -> dict[str, list[str]]:
        """A column that tells the answers apart, where an input has several."""
        return {}

    def columns(self, profile: Profile) -> Columns | None:
        """What a model is explained by, if the data has any."""
        return None

    def network_shape(self, profile: Profile) -> list[int]:
        return profile.shape

    def pipeline(self) -> Any:
        return resolve_name(self.pipeline_name)

    def refusal(self, file: File) -> Invalid:
        """For a file to predict."""
        return Invalid(f"Its format is {file.format}, and the model's kind of data is {self.name}.")


def refuse(options: Options, fields: Iterable[str], cause: str) -> None:
    """Options that this file cannot follow are never ignored."""
    for field in fields:
        if getattr(options, field):
            raise Invalid(cause, field)


def only_target(options: Options) -> str | None:
    if len(options.target) > 1:
        raise Invalid("Several targets need a table, or arrays in an .npz file.", "target")
    return next(iter(options.target), None)
