"""From a caller's data and options to a job."""

import re
import uuid
from functools import partial
from pathlib import Path
from typing import Any

from neatwork import uploads, waiting
from neatwork.connection.api import Api
from neatwork.errors import InvalidInput
from neatwork.replies import Json, given
from neatwork.words import quoted

LIMITS = ("seconds", "generations", "candidates", "target_fitness")


def submit(api: Api, data: Any, y: Any, options: Json) -> Json:
    """`options` mixes an upload's fields, a budget's limits and a job's settings."""
    request = given(**options)
    fields = {field: request.pop(field) for field in uploads.FIELDS if field in request}
    request["budget"] = request.get("budget", {}) | {
        each: request.pop(each) for each in LIMITS if each in request
    }
    api.service.require(waiting.ALL_QUEUES)
    if data is None or is_stored(data):
        for field in [*fields, *given(y=y)]:
            raise InvalidInput(f"It says how to read new data, and {quoted(data)} is none.", field)
        return start(api, request | given(dataset=data))
    dataset = uploads.upload(api, data, y, fields | given(name=request.get("name")))
    with uploads.withdrawn_if_refused(api, dataset):
        return start(api, request | {"dataset": dataset["id"]})


def is_stored(data: Any) -> bool:
    """Whether it may be an upload's id or the name of a built-in data set."""
    return isinstance(data, str) and bool(re.fullmatch(r"\w{1,64}", data)) and not Path(data).exists()


def start(api: Api, request: Json) -> Json:
    waiting.await_workers(api)
    post = partial(api.call, "POST", "/v1/jobs", request, headers={"Idempotency-Key": uuid.uuid4().hex})
    try:
        return post()
    except KeyboardInterrupt:  # The request may have arrived, and nobody would know of its job.
        api.once("POST", f"/v1/jobs/{post()['id']}/cancel")
        raise
