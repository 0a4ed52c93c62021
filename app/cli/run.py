"""`neatwork run`: from data to a saved model."""

import uuid
from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from app.cli.client import ALL_QUEUES, connect, views
from app.cli.client.options import (
    AsJson,
    Budget,
    Detach,
    Saving,
    Search,
    TrainingSlots,
    UploadOptions,
    with_option_groups,
)
from app.cli.client.terminal import err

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
    from app.cli.client import attending, configs, downloads, progress, uploads
    from app.cli.client.api import ID

    request = configs.job_request(search, budget)
    path = uploads.local_path(data, fields)
    where = downloads.destination_unless(detach, saving)
    with connect(ALL_QUEUES, workers) as api, ExitStack() as stack:
        if detach:
            attending.check_detachable(api)
        if path or ID.fullmatch(data):
            dataset = uploads.upload(api, path, fields) if path else api.dataset(data)
            views.show_dataset(dataset, err, brief=True)
            data = dataset["id"]
            if path:
                stack.enter_context(uploads.withdrawn_if_refused(api, dataset))
        progress.await_workers(api)
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        submit = partial(api.call, "POST", "/v1/jobs", request | {"dataset": data}, headers=headers)
        if where:
            attending.attend(api, submit, where, as_json)
        else:
            attending.detached(submit(), as_json)
