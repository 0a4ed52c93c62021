"""The commands about a job's model."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.client import connect
from app.cli.client.options import AsJson, JobId, Notation, Saving, naming_options, with_option_groups

commands = typer.Typer()


@commands.command()
@with_option_groups
def download(job_id: JobId, saving: Saving, as_json: AsJson = False) -> None:
    """Save a job's model. A cancelled job gives its best so far."""
    from app.cli.client import attending, downloads, progress

    where = downloads.destination(saving)
    with connect(workers=1) as api:
        attending.save(api, progress.await_delivery(api, api.job(job_id)), where, as_json)


@commands.command()
@with_option_groups
def predict(
    job_id: JobId,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Rows in a table, .npz or .json file; images; or folders."),
    ],
    notation: Notation,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column to copy to the output. Repeatable.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A .csv or .json file. Default: standard output.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Predict with a job's model: a label and its probabilities, or a number, for each row or image."""
    from app.cli.client import predictions, progress

    predictions.check(files, out)
    options = predictions.read_options(notation)
    with connect(["serve"], workers=1) as api, naming_options():
        job = progress.await_delivery(api, api.job(job_id))
        found = predictions.predict(api, job["id"], files, options, keep or [])
    predictions.write(found, out, as_json or bool(out and out.suffix.lower() == ".json"))
