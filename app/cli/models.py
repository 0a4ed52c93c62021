"""The commands about a job's models."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.shared import connect, results
from app.cli.shared.options import AsJson, JobId, Notation, Saving, naming_options, with_option_groups
from app.cli.shared.terminal import say, say_json

commands = typer.Typer()

ModelId = Annotated[
    str | None, typer.Option(metavar="ID", help="One that `neatwork models` lists. Default: the current one.")
]


@commands.command("models")
def list_models(job_id: JobId, as_json: AsJson = False) -> None:
    """List every model that a job has delivered, newest first."""
    with connect() as client:
        found = client.job(job_id).models()
    (say_json if as_json else results.list_models)(found)


@commands.command()
@with_option_groups
def download(job_id: JobId, saving: Saving, model: ModelId = None, as_json: AsJson = False) -> None:
    """Save a job's model. A cancelled job gives its best so far."""
    from app.cli.shared import attending, models

    where = attending.destination(saving)
    with connect(workers=1) as client:
        attending.save(models.job_with(client, job_id, model), where, as_json, model)


@commands.command()
def explain(job_id: JobId, model: ModelId = None, as_json: AsJson = False) -> None:
    """Show what a job's model has learnt: the columns that matter, their effects, and more."""
    from app.cli.shared import models

    with connect(workers=1) as client:
        client.api.service.require(["serve"])
        explanation = models.job_with(client, job_id, model).explain()
    if as_json:
        say_json(explanation.json)
    else:
        say(str(explanation))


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
        Path | None,
        typer.Option("--out", "-o", help="A .csv, .json or .parquet file. Default: standard output."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Of two labels, predict the second above this probability."),
    ] = None,
    explained: Annotated[
        bool, typer.Option("--explain", help="Add the columns that moved each prediction most.")
    ] = False,
    model: ModelId = None,
    as_json: AsJson = False,
) -> None:
    """Predict a label and its probabilities, or a number and its range, for each row or image."""
    from app.cli.shared import models, predictions

    options = predictions.read_options(notation)
    predictions.check(
        request := predictions.Request(files, options, keep or [], threshold, explained, out, as_json)
    )
    with connect(workers=1) as client, naming_options(threshold="--threshold", explain="--explain"):
        client.api.service.require(["train" if request.is_a_batch() else "serve"])
        predictions.predict(client.api, models.job_with(client, job_id, model), request)
