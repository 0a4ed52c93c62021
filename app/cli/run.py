"""`neatwork run` and `retrain`: from data to a saved model."""

from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from app.cli.shared import connect, views
from app.cli.shared.options import (
    AsJson,
    Budget,
    Detach,
    JobId,
    Saving,
    Search,
    TrainingSlots,
    UploadOptions,
    with_option_groups,
)
from app.cli.shared.terminal import err

commands = typer.Typer()

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A file, a folder of images or of graph files, a built-in data set's name, or an upload's id.",
    ),
]


@commands.command()
@with_option_groups
def run(
    data: Data,
    fields: UploadOptions,
    budget: Budget,
    search: Search,
    saving: Saving,
    workers: TrainingSlots = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Evolve a network for DATA and save it. The default budget is 120 seconds."""
    _run(data, fields, search, budget, saving, workers, detach, as_json)


@commands.command()
@with_option_groups
def retrain(
    job_id: JobId,
    data: Annotated[str, typer.Argument(metavar="FILE", help="New data with the same target, as for `run`.")],
    fields: UploadOptions,
    budget: Budget,
    search: Search,
    saving: Saving,
    workers: TrainingSlots = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Run a job on new data, starting from an earlier one. Options that are left out are as they were."""
    _run(data, fields, search, budget, saving, workers, detach, as_json, job_id)


def _run(
    data: str,
    fields: UploadOptions,
    search: Search,
    budget: Budget,
    saving: Saving,
    workers: int | None,
    detach: bool,
    as_json: bool,
    earlier_id: str | None = None,
) -> None:
    from app.cli.shared import attending, configs, uploads
    from neatwork.connection.api import ID
    from neatwork.uploads import withdrawn_if_refused

    request = configs.job_request(search, budget)
    path = uploads.local_path(data, fields)
    where = attending.destination_unless(detach, saving)
    with connect(workers) as client, ExitStack() as stack:
        attending.prepare(client, detach)
        if earlier := None if earlier_id is None else client.job(earlier_id):
            request["warm_start"] = earlier.id
        if path or ID.fullmatch(data):
            dataset = uploads.upload(client, path, fields, like=earlier) if path else client.dataset(data)
            views.show_dataset(dataset, err, brief=True)
            data = dataset["id"]
            if path:
                stack.enter_context(withdrawn_if_refused(client.api, dataset))
        attending.attend(client, partial(client.start, request | {"dataset": data}), where, as_json)
