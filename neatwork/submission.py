"""From a caller's data and options to a job."""

import re
import uuid
from functools import partial
from pathlib import Path
from typing import Any

from neatwork import retraining, uploads, waiting
from neatwork.connection.api import ID, PATIENT, Api
from neatwork.errors import InvalidInput
from neatwork.replies import Json, given
from neatwork.words import quoted

LIMITS = ("seconds", "generations", "candidates", "target_fitness")


def submit(api: Api, data: Any, y: Any, options: Json) -> Json:
    """`options` mixes an upload's fields, a budget's limits and a job's settings."""
    fields = {field: value for field, value in options.items() if field in uploads.FIELDS}
    request = given(**{name: value for name, value in options.items() if name not in fields})
    if earlier := request.get("warm_start"):
        request["warm_start"] = getattr(earlier, "id", earlier)
    request["budget"] = request.get("budget", {}) | {
        each: request.pop(each) for each in LIMITS if each in request
    }
    api.service.require(waiting.ALL_QUEUES)
    if data is None or is_stored(data):
        for field in given(**fields, y=y):
            raise InvalidInput(f"It says how to read new data, and {quoted(data)} is none.", field)
        return start(api, request | given(dataset=data))
    dataset = upload(api, data, y, fields | given(name=request.get("name")), request.get("warm_start"))
    with uploads.withdrawn_if_refused(api, dataset):
        return start(api, request | {"dataset": dataset["id"]})


def upload(api: Api, data: Any, y: Any, fields: Json, warm_start: str | None) -> Json:
    if warm_start is None:
        return uploads.upload(api, data, y, fields)
    if not ID.fullmatch(warm_start):
        raise InvalidInput(f"{quoted(warm_start)} is neither a job nor the id of one.", "warm_start")
    profile = api.call("GET", f"/v1/jobs/{warm_start}/model/description", timeout=PATIENT)["profile"]
    return retraining.upload_like(api, profile, data, y, fields)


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
