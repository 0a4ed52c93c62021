"""What a user may say about how to read an upload."""

import codecs
import json
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from app.datasets.profile import ColumnType, LearningTask
from app.errors import Invalid, quoted
from app.kind_names import KindName


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    target: list[str] = Field(
        [],
        description="A name, or a position from 0 (negative: from the end); or a JSON list of several. "
        "Default: the last column. "
        "In a zip of images, the level of the folders that are the classes, or a column of its table.",
    )
    weight: str | None = Field(None, description="The column or array of sample weights.")
    task: LearningTask | None = None
    kind: KindName | None = None
    group: str | None = Field(None, description="The column whose values stay together in one split.")
    time: str | None = Field(
        None,
        description="The column of dates or numbers whose latest rows are held out. "
        "With `series`, it orders the steps.",
    )
    series: str | None = Field(
        None, description="In a table with a row for each step, the column that names each sequence."
    )
    split: Literal["random"] | None = Field(None, description="Turns the inferred way of splitting off.")
    header: bool | None = Field(None, description="Whether the table's first row holds its column names.")
    encoding: str | None = Field(
        None,
        description="For text not in UTF-8, UTF-16 or Windows-1252, and a zip's names not in UTF-8.",
    )
    delimiter: Literal[",", ";", "|", ":", "tab", "space"] | None = None
    decimal: Literal[".", ","] | None = Field(None, description="Settles numbers such as 1,234.")
    day_first: bool | None = Field(None, description="Settles dates such as 01/02/2024.")
    sheet: str | None = Field(None, description="A workbook's sheet, by name. Default: the largest.")
    column_types: dict[str, ColumnType] = Field({}, description='JSON, such as {"zip": "category"}.')
    ignore: list[str] = Field([], description="Columns to leave out: a JSON list, or comma-separated.")
    image_size: int | None = Field(None, ge=4, le=1024, description="The longer side of a zip's images.")
    add_reverse_edges: bool = False

    @classmethod
    def checked(cls, values: dict[str, Any], prefix: str = "") -> Self:
        """An error names the field, after `prefix`."""
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            raise Invalid(first["msg"].removeprefix("Value error, "), f"{prefix}{first['loc'][0]}") from error

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.split and (self.group or (self.time and not self.series)):
            raise ValueError("`split` is random, so it cannot go by `group` or `time`")
        return self

    @model_validator(mode="after")
    def _series_are_sequences(self) -> Self:
        if self.series and self.kind not in (None, "sequence"):
            raise ValueError(f"`series` makes sequences, so `kind` cannot be {self.kind}")
        self.kind = "sequence" if self.series else self.kind
        return self

    @field_validator("target", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        """Text that is no JSON list is a name, such as `[kg]`."""
        items = [] if value is None else [value] if isinstance(value, str) else value
        if len(items) == 1 and isinstance(items[0], str) and items[0].lstrip().startswith("["):
            with suppress(ValueError):
                items = _json(items[0])
        return [str(item) for item in items if item != ""]

    @field_validator("column_types", mode="before")
    @classmethod
    def _from_json(cls, value: Any) -> Any:
        return _json(value) if isinstance(value, str) else value

    @field_validator("ignore", mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        items = [value] if isinstance(value, str) else value
        if len(items) == 1 and isinstance(items[0], str):
            items = _json(items[0]) if items[0].lstrip().startswith("[") else items[0].split(",")
        return [name for item in items if (name := str(item).strip())]

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
            if codecs.lookup(name or "utf-8").name in ("idna", "punycode"):  # They are for host names.
                raise LookupError
        except (LookupError, ValueError):
            raise ValueError(f"{quoted(name)} is not a known text encoding") from None
        return name


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError(f"{quoted(text)} is not JSON") from None
