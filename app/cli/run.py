"""`neatwork run`: from data to a saved model."""

from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from app.cli.shared import connect, views
from app.cli.shared.options import (
    AsJson,
    Budget,
    Detach,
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
    from app.cli.shared import attending, configs, uploads
    from neatwork.connection.api import ID
    from neatwork.uploads import withdrawn_if_refused

    request = configs.job_request(search, budget)
    path = uploads.local_path(data, fields)
    where = attending.destination_unless(detach, saving)
    with connect(workers) as client, ExitStack() as stack:
        attending.prepare(client, detach)
        if path or ID.fullmatch(data):
            dataset = uploads.upload(client, path, fields) if path else client.dataset(data)
            views.show_dataset(dataset, err, brief=True)
            data = dataset["id"]
            if path:
                stack.enter_context(withdrawn_if_refused(client.api, dataset))
        attending.attend(client, partial(client.start, request | {"dataset": data}), where, as_json)
