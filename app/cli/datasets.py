"""The commands about uploaded data."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.shared import connect, views
from app.cli.shared.options import AsJson, Limit, UploadOptions, with_option_groups
from app.cli.shared.terminal import say, say_json

commands = typer.Typer()
datasets = typer.Typer()
commands.add_typer(datasets, name="datasets", help="Upload, list, show and delete data sets.")

DatasetId = Annotated[str, typer.Argument(metavar="DATASET", help="An upload's id.")]


@datasets.callback(invoke_without_command=True)
@datasets.command("list")
def list_datasets(context: typer.Context, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List uploads, newest first."""
    if context.invoked_subcommand:
        return
    with connect() as client:
        found = client.datasets(limit=limit)
    (say_json if as_json else views.list_datasets)(found)


@datasets.command()
@with_option_groups
def upload(
    path: Annotated[Path, typer.Argument(help="A file, or a folder of images or of graph files.")],
    fields: UploadOptions,
    name: Annotated[str | None, typer.Option(help="Default: the file's name.")] = None,
    as_json: AsJson = False,
) -> None:
    """Upload data and show how it was read. `neatwork run` takes its id."""
    from app.cli.shared import uploads

    uploads.check(path, fields)
    with connect() as client:
        dataset = uploads.upload(client, path, fields, name=name)
    if as_json:
        say_json(dataset)
    else:
        views.show_dataset(dataset, brief=True)


@datasets.command()
def show(dataset_id: DatasetId, as_json: AsJson = False) -> None:
    """Show how an upload was read, with every column."""
    with connect() as client:
        dataset = client.dataset(dataset_id)
    (say_json if as_json else views.show_dataset)(dataset)


@datasets.command()
def delete(dataset_id: DatasetId, as_json: AsJson = False) -> None:
    """Remove an upload. Jobs keep their models, but cannot be resumed."""
    with connect() as client:
        client.delete_dataset(dataset_id)
    if as_json:
        say_json({"deleted": dataset_id})
    else:
        say(f"Deleted data set {dataset_id}.")


@commands.command()
def usage(as_json: AsJson = False) -> None:
    """Show what your uploads and jobs take of the service's storage."""
    with connect() as client:
        found = client.usage()
    (say_json if as_json else views.show_usage)(found)
