"""Arguments and options that several commands share."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.errors import Invalid, quoted
from app.kind_names import KIND_NAMES
from neatwork.errors import NeatworkError, error_for
from neatwork.replies import Json, given

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id, or 'last' for the newest job.")]
Limit = Annotated[int, typer.Option(min=1, help="List at most this many.")]
TrainingSlots = Annotated[
    int | None,
    typer.Option(min=1, help="Training slots, if the command starts a service. Default: one per core."),
]
Detach = Annotated[bool, typer.Option("--detach", help="Leave the job to a running service, and return.")]


def _in(panel: str, help: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **details)


_data = functools.partial(_in, "Data")
_table = functools.partial(_in, "How a table is written: needed only where that is ambiguous")
_budget = functools.partial(_in, "Budget: the first limit reached ends the search")
_search = functools.partial(_in, "Search")
_model = functools.partial(_in, "Model")


@dataclass(kw_only=True)
class Notation:
    """How a table is written, where the file does not show it."""

    header: Annotated[bool | None, _table("Whether a row names the columns.", "--header/--no-header")] = None
    encoding: Annotated[str | None, _table("Such as shift_jis or cp1251.", metavar="NAME")] = None
    delimiter: Annotated[
        Literal[",", ";", "|", ":", "tab", "space"] | None, _table("One of , ; | : tab space", metavar="NAME")
    ] = None
    decimal: Annotated[Literal[".", ","] | None, _table("The decimal mark: . or ,", metavar="MARK")] = None
    day_first: Annotated[bool | None, _table("How to read 01/02/2024.", "--day-first/--month-first")] = None
    sheet: Annotated[str | None, _table("The sheet of a workbook.", metavar="NAME")] = None


@dataclass
class UploadOptions(Notation):
    """The fields of an upload."""

    target: Annotated[
        list[str] | None,
        _data(
            "The column to predict: a name, or a position from 0. Repeatable. Default: the last.",
            metavar="COL",
        ),
    ] = None
    weight: Annotated[str | None, _data("The column of sample weights.", metavar="COL")] = None
    test_file: Annotated[Path | None, _data("Rows to test on, in place of a drawn split.")] = None
    validation_file: Annotated[Path | None, _data("Rows for the search to compare candidates on.")] = None
    group: Annotated[str | None, _data("Keep each value's rows in one split.", metavar="COL")] = None
    time: Annotated[
        str | None,
        _data("Hold out the latest rows by this column; with --series, order steps.", metavar="COL"),
    ] = None
    series: Annotated[str | None, _data("Rows are steps, and this names their sequence.", metavar="COL")] = (
        None
    )
    split: Annotated[Literal["random"] | None, _data("Ignore copies, entities and dates in splitting.")] = (
        None
    )
    task: Annotated[str | None, _data("classification or regression.", metavar="NAME")] = None
    kind: Annotated[str | None, _data(f"One of {', '.join(KIND_NAMES)}.", metavar="NAME")] = None
    column_type: Annotated[
        list[str] | None,
        _data("number, category, boolean, date, time or text. Repeatable.", metavar="COL=TYPE"),
    ] = None
    ignore: Annotated[list[str] | None, _data("A column to leave out. Repeatable.", metavar="COL")] = None
    image_size: Annotated[int | None, _data("Scale images to this longest side.", metavar="PIXELS")] = None
    add_reverse_edges: Annotated[
        bool | None, _data("Make a graph's edges run both ways.", "--reverse-edges/--no-reverse-edges")
    ] = None

    def held_out(self) -> Json:
        return given(validation_file=self.validation_file, test_file=self.test_file)

    def form(self) -> Json:
        types = [setting.rpartition("=") for setting in self.column_type or []]
        if malformed := [kind for column, _, kind in types if not column]:
            raise Invalid(
                f"Write COLUMN=TYPE, as in zip=category, not {quoted(malformed[0])}.", "--column-type"
            )
        column_types = {column: kind for column, _, kind in types} or None
        return given(**vars(self) | {"column_type": None, "column_types": column_types})


def option_for(field: str) -> str:
    return "--" + field.removeprefix("add_").replace("column_types", "column_type").replace("_", "-")


_UPLOAD_FIELDS = {"column_types", *(field.name for field in dataclasses.fields(UploadOptions))}


def with_option_names(message: str) -> str:
    """The service's advice names the fields of an upload, which are options here."""
    return re.sub(r"`(\w+)`", lambda m: option_for(m[1]) if m[1] in _UPLOAD_FIELDS else m[0], message)


@contextmanager
def naming_options(**typed: Path | str | None) -> Iterator[None]:
    """Errors blame the files and options that the user typed, not the fields that they were sent in."""
    try:
        yield
    except NeatworkError as error:
        names = {field: option_for(field) for field in _UPLOAD_FIELDS} | given(**typed)
        field = error.field and str(names.get(error.field, error.field))
        raise error_for(error.status, with_option_names(error.cause), field) from error


@dataclass
class Budget:
    seconds: Annotated[float | None, _budget("Time from the job's start to its model.", min=1)] = None
    generations: Annotated[int | None, _budget("Generations to evaluate.", min=1)] = None
    candidates: Annotated[int | None, _budget("Networks to evaluate.", min=1)] = None
    target_fitness: Annotated[float | None, _budget("A validation score that is good enough.")] = None


@dataclass
class Search:
    config: Annotated[Path | None, _search("A job's settings in JSON, or a TFNE .cfg file.")] = None
    metric: Annotated[
        str | None,
        _search(
            "accuracy, balanced_accuracy, macro_f1, roc_auc, average_precision, log_loss; r2, rmse, mae.",
            metavar="NAME",
        ),
    ] = None
    minimize: Annotated[
        Literal["parameters", "flops"] | None, _search("A second objective, for smaller networks.")
    ] = None
    seed: Annotated[int | None, _search("Decides the splits and the search.", min=0)] = None
    strategy: Annotated[Literal["adaptive", "classic", "random"] | None, _search("How to search.")] = None
    pretrained: Annotated[
        str | None, _search("A pretrained network, or 'none'. Default: by the data.", metavar="NAME")
    ] = None
    state: Annotated[Path | None, _search("A TFNE state backup to continue.")] = None
    genotype: Annotated[Path | None, _search("A TFNE genotype: train that one network.")] = None
    name: Annotated[str | None, _search("The job's name. Default: the data's.")] = None


@dataclass
class Saving:
    out: Annotated[
        Path | None, _model("Where to save it. Default: model.keras, numbered if that exists.", "--out", "-o")
    ] = None
    format: Annotated[
        Literal["keras", "savedmodel", "onnx"] | None, _model("Default: by the ending of --out, else keras.")
    ] = None


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options, and gather them again for the call."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for parameter in inspect.signature(command).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            parameters.append(parameter)

    def gathered(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            )
        command(**values)

    functools.update_wrapper(gathered, command)
    by_name = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    gathered.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
