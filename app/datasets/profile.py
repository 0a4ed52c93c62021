"""A data set as Neatwork keeps it: a small profile in SQL, and arrays in one .npz file."""

import json
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from app.errors import quoted
from app.kind_names import KindName

Array = NDArray[Any]
LearningTask = Literal["classification", "regression"]
Label = str | bool | int | float
ColumnType = Literal["number", "category", "boolean", "date", "time", "text"]


class Column(BaseModel):
    """A column that the model uses, and how the upload spelled it, so that predictions read it alike.

    Stored models lack the fields that came after them. A default is therefore what they were trained with.
    """

    name: str
    type: ColumnType
    missing: int = 0
    distinct: int = 0
    gaps: list[str] = []
    """The words that stood for a gap in this column."""
    day_first: bool | None = None
    last_year: int | None = None
    """A two-digit year is one of the hundred years up to this. None: as strptime and dateutil have it."""
    numbered: bool = False
    """Dates such as 20240131, or a spreadsheet's serial numbers."""
    clock: bool = False
    """Whether a time is one of day, and not a duration."""
    minutes_first: bool = False
    """Whether 59:30 is minutes and seconds, and not hours and minutes."""
    decimal_comma: bool = False
    decimal_shown: bool = True
    """False if no cell of the upload showed its decimal mark, so that `decimal_comma` settles nothing."""
    delimiter: str | None = None
    """The upload's, or "" if it had none. Its decimal mark holds for files with the same. None: for all."""
    unit: str = ""
    percent_cells: Literal["fraction", "percent"] = "fraction"
    """Whether a workbook's cell that shows 30% is 0.3 or 30."""
    categories: list[str] = []
    """A word that is listed here is never a gap."""
    messy: bool = False
    """Whether the spelling of its categories is an input too."""
    words: float = 0
    """In a cell of free text, on average."""


FEW_VALUES = 20


class Graphs(BaseModel):
    level: Literal["node", "graph"]
    """Whether a row is a node or a whole graph."""
    nodes: int
    edges: int
    add_reverse_edges: bool = False
    node_labels: list[int] = []
    """In the TU format: the node labels, in the order of their one-hot features."""
    further_node_labels: list[list[int]] = []
    """The same for each further column of node labels."""
    node_attributes: int = 0
    """In the TU format: how many features come before those."""
    node_id: str | None = None
    """The column of nodes.csv that edges refer to."""


class Series(BaseModel):
    """The columns that make sequences of a long table's rows."""

    id: str
    time: Column | None


class Split(BaseModel):
    """How rows are held out for validation and for the test."""

    method: Literal["random", "copies", "group", "time", "given"]
    reason: str
    group: str | None = Field(None, description="The column whose values stay together in one split.")
    time: str | None = Field(None, description="The column that orders the splits.")
    entity: str | None = Field(None, description="The column whose new values `test_new_groups` scores.")


class TargetProfile(BaseModel):
    target: str | None = None
    task: LearningTask | Literal["multilabel", "multitarget"]
    labels: list[Label] = []
    class_counts: list[int] = []


class Profile(TargetProfile):
    kind: KindName
    rows: int
    shape: list[int]
    """Of one row as a model takes it, or of one node's features."""
    targets: list[TargetProfile] = []
    """If there are several."""
    weight: str | None = None
    """The column or array of sample weights."""
    columns: list[Column] = []
    """For a table, the columns of `x` in order; for a graph from nodes.csv, its feature columns."""
    file_columns: list[str] = []
    """All of an uploaded table's columns in order, for later files that have no header."""
    unusable: list[str] = []
    """Those that were left out for their values, such as a constant one, and not at the user's wish."""
    graphs: Graphs | None = None
    test_rows: int = 0
    """How many rows the user set aside for testing."""
    validation_rows: int | None = None
    """And for validation. None in uploads from schema 0001, which did not count them."""
    white: float | None = 255
    """For images, the value of a white pixel. None if the arrays came on a scale of the user's own."""
    white_16_bit: int | None = None
    """The value in a 16-bit PNG that is scaled to `white`. None: only each value's high byte is read."""
    padded: bool = False
    """Whether an image or a sequence of another shape is padded to `shape`, and not stretched or refused."""
    shrink: int = 1
    """`x` holds images with sides this many times shorter than `shape`'s, for networks to learn from."""
    series: Series | None = None
    split: Split | None = None
    """None in what schema 0001 stored."""
    roles: str | None = None
    """In a job that had a warm start: the key of a file of further arrays, with a `role` for each row."""
    most_test_rows: int | None = None
    """In a job: a drawn test split is no larger. A job stores only its seed, so this must not change."""
    giveaways: list[str] = []
    """Columns that all but give the target away."""

    @property
    def text_columns(self) -> int:
        return sum(column.type == "text" or column.messy for column in self.columns)

    @property
    def split_sizes(self) -> tuple[float, float, float]:
        """About how many rows a job trains on, validates on and tests on."""
        test = self.test_rows or min(HELD_OUT_SHARE * self.rows, self.most_test_rows or self.rows)
        validation = self.validation_rows or min(HELD_OUT_SHARE * (self.rows - test), MOST_VALIDATION_ROWS)
        return self.rows - test - validation, validation, test

    @property
    def outputs(self) -> int:
        """How many numbers a prediction of one row has."""
        return sum(len(each.labels) or 1 for each in self.targets or [self])

    @property
    def warnings(self) -> list[str]:
        """For the upload's reply, and for each job on it."""
        advice = "If it is not known when you predict, leave it out with `ignore`."
        names = quoted(self.giveaways[0] if len(self.giveaways) == 1 else self.giveaways)
        each = "" if len(self.giveaways) == 1 else "Each of "
        return [f"{each}{names} all but gives the target away. {advice}"] * bool(self.giveaways)


TRAIN, VALIDATION, TEST, FREE, UNUSED, EVERY = range(6)
HELD_OUT_SHARE = 0.2
MOST_VALIDATION_ROWS = 10_000
FOLDS = 5
"""Of a cross-validation."""
FULL_SIZE = "photos"
HELD_OUT_FILES = {VALIDATION: "validation_file", TEST: "test_file"}
"""The upload's fields that fix a split, in the order in which their rows follow the file's."""


@dataclass(frozen=True)
class Data:
    """The arrays are:

    x: one row each. It may be a `CompactTable` or stay on disk, so take only the rows that you need.
        A table's reads as float: numbers, booleans as 0 and 1, dates as days since 1970,
        times as seconds, categories as positions in their column's `categories`, and NaN for a missing value.
    variants_<column position>: optional; other spellings of a column's categories, which stand for the
        positions in `variant_categories_<column position>`.
    texts_<column position>: free text or messy categories, as a JSON list. Equal texts are equal in `x`.
    photos: the images at full size, if `x` holds them shrunk.
    y: positions in `profile.labels`, or numbers. Several targets have a column each.
    weight: optional; a positive sample weight for each row.
    role: optional; for each row TRAIN, VALIDATION, TEST, FREE (to be split), UNUSED or EVERY (split).
    group, time, entity: optional; what `profile.split` goes by, with a number for each row.
    A kind may add arrays of its own.
    """

    profile: Profile
    arrays: dict[str, Array]
    id: str | None = None
    """Once it is stored, it names the folder for what is computed from these rows."""

    def texts(self) -> dict[int, Array]:
        """Each row's, by the position of each column of free text or messy categories."""
        return {
            at: np.array(json.loads(stored.tobytes()), object)
            for at in range(len(self.profile.columns))
            if (stored := self.arrays.get(f"texts_{at}")) is not None
        }

    @property
    def lead(self) -> tuple[Array, bool]:
        """The target to stratify by, and whether it holds classes. Of several, that with the rarest class."""
        y, targets = self.arrays["y"], self.profile.targets
        if not targets:
            return y, bool(self.profile.labels)
        at = min(range(len(targets)), key=lambda at: min(targets[at].class_counts, default=len(y)))
        return y[:, at].astype(int) if targets[at].labels else y[:, at], bool(targets[at].labels)
